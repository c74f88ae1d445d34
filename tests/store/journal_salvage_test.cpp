#include "store/journal_salvage.hpp"

#include <fstream>

#include <gmock/gmock.h>

#include "channels.hpp"
#include "store/damage.hpp"
#include "temp_dir.hpp"

namespace eddy::store::salvage_test {
namespace {

constexpr std::size_t page = 4096;
constexpr std::size_t frame = page + 24;
constexpr int stored_count = 90;
constexpr int delivered_count = 30;

std::string content_for(std::int64_t id) {
  return "<" + std::to_string(id) + ">" + std::string(id % 20 == 0 ? 9000 : 600, 'x');
}

/// Takes a copy of a journal's files, and damages that copy in many ways.
struct Salvage : testing::Test {
  /// With `killed`, the copy is taken while the entries are still in the log.
  void fill(bool killed) {
    const auto source = dir / "source.db";
    std::optional<journal_file> file{source};
    const auto queue = file->queue_for(identity_named("spool"));
    for (int first = 1; first <= stored_count; first += 30) {
      file->transact([&] {
        for (int id = first; id < first + 30; ++id) {
          file->insert(queue, content_for(id), id == 50 ? std::optional{"400"} : std::nullopt);
        }
      });
    }
    file->transact([&] {
      for (int id = 1; id <= delivered_count; ++id) {
        file->remove(queue, id, journal_file::footprint(content_for(id).size()));
      }
    });
    if (!killed) file.reset();
    for (const auto* suffix : {"", "-wal", "-shm"})
      files[suffix] = content_of(source.string() + suffix);
  }

  void write_with(const std::string& suffix, const std::string& damaged) {
    std::filesystem::remove_all(path.parent_path());
    std::filesystem::create_directory(path.parent_path());
    for (const auto& [name, bytes] : files) {
      std::ofstream{path.string() + name, std::ios::binary} << (name == suffix ? damaged : bytes);
    }
  }

  /// Returns the IDs of the undelivered entries that are intact.
  std::set<std::int64_t> survivors() const {
    journal_file file{path};
    EXPECT_THAT(file.check(), testing::IsEmpty());
    const auto queue = file.queue_for(identity_named("spool"));
    std::set<std::int64_t> ids;
    for (std::int64_t id = 1; id <= stored_count; ++id) {
      const auto entry = file.find(queue, id, true);
      if (!entry) continue;
      EXPECT_EQ(entry->state == entry_state::set_aside, entry->damaged || id == 50) << id;
      if (!entry->damaged && entry->content == content_for(id)) ids.insert(id);
    }
    return ids;
  }

  temp_dir dir;
  std::filesystem::path path = dir / "copy/journal.db";
  std::map<std::string, std::string> files;
};

TEST_F(Salvage, AnyZeroedPageCostsOnlyItsOwnEntriesAndTheLossIsCounted) {
  fill(false);
  for (std::size_t at = 0; at < files[""].size(); at += page) {
    SCOPED_TRACE(at / page + 1);
    write_with("", std::string{files[""]}.replace(at, page, page, '\0'));
    const auto report = salvage(path, false);
    const auto left = survivors();
    EXPECT_GT(*left.begin(), delivered_count);
    EXPECT_EQ(report.intact, std::ssize(left));
    EXPECT_EQ(report.intact + report.damaged + report.lost, stored_count - delivered_count);
    EXPECT_LE(report.damaged + report.lost, 6);
  }
}

TEST_F(Salvage, AFileThatIsCutShortKeepsTheRest) {
  fill(false);
  write_with("", files[""].substr(0, files[""].size() - 2 * page));
  EXPECT_THROW(journal_file{path}, damage);
  const auto report = salvage(path, false);
  EXPECT_THAT(report.lost + report.damaged, testing::AllOf(testing::Gt(0), testing::Le(12)));
  EXPECT_EQ(std::ssize(survivors()), stored_count - delivered_count - report.lost - report.damaged);
  EXPECT_TRUE(exists(report.kept));
}

TEST_F(Salvage, AChangedByteAnywhereInTheLogIsNoticedAndCostsAtMostOneEntry) {
  fill(true);
  std::vector<std::size_t> offsets{17, 25, 32 + 3, 32 + frame + 9, 32 + 2 * frame + 17};
  for (auto at = 32 + frame - 100; at < files["-wal"].size(); at += frame) offsets.push_back(at);
  for (const auto at : offsets) {
    SCOPED_TRACE(at);
    auto log = files["-wal"];
    log[at] ^= 1;
    write_with("-wal", log);
    EXPECT_THROW(journal_file{path}, damage);
    salvage(path, false);
    const auto left = survivors();
    EXPECT_GE(std::distance(left.upper_bound(delivered_count), left.end()),
              stored_count - delivered_count - 1);
  }
}

TEST_F(Salvage, ALogThatIsCutShortIsNoticed) {
  fill(true);
  write_with("-wal", files["-wal"].substr(0, files["-wal"].size() / 2));
  EXPECT_THROW(journal_file{path}, damage);
  EXPECT_FALSE(salvage(path, false).loss_is_known);
}

TEST_F(Salvage, AnUnfinishedTransactionIsNoDamage) {
  fill(true);
  const auto& log = files["-wal"];
  write_with("-wal", log + log.substr(log.size() - frame, 24) + std::string(page, 'x'));
  EXPECT_EQ(survivors().size(), stored_count - delivered_count);
}

TEST_F(Salvage, LeavesAloneAFileThatIsNoJournalOrIsInUse) {
  files[""] = std::string(3 * page, 't');
  write_with("", files[""]);
  EXPECT_THROW(salvage(path, false), std::runtime_error);
  EXPECT_EQ(content_of(path), files[""]);

  const journal_file in_use{dir / "open.db"};
  EXPECT_THROW(salvage(dir / "open.db", true), std::runtime_error);
}

}  // namespace
}  // namespace eddy::store::salvage_test
