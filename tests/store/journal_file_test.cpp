#include "store/journal_file.hpp"

#include <gmock/gmock.h>

#include "channels.hpp"
#include "temp_dir.hpp"

namespace eddy::store::journal_file_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct JournalFile : testing::Test {
  std::int64_t insert(std::string_view content, const std::optional<std::string>& failure = {}) {
    std::int64_t id = 0;
    file->transact([&] { id = file->insert(queue, content, failure); });
    return id;
  }

  static void remove(journal_file& from, std::int64_t queue, std::int64_t id) {
    from.transact([&] { from.remove(queue, id, from.find(queue, id, false).value().size); });
  }
  void remove(std::int64_t id) { remove(*file, queue, id); }

  void fail(std::int64_t id, entry_state state, std::int64_t next_try_ms = 0) {
    file->transact([&] {
      file->amend(queue, id, [&](journal_entry& entry) {
        entry.state = state;
        entry.failure = "refused";
        entry.progress = "half";
        entry.next_try_ms = next_try_ms;
      });
    });
  }

  std::vector<std::string> due(std::int64_t after = 0, std::size_t count = 100,
                               std::size_t bytes = 1000) {
    std::vector<std::string> contents;
    for (const auto& entry : file->waiting_after(queue, after, count, bytes)) {
      contents.push_back(entry.content);
    }
    return contents;
  }

  temp_dir dir;
  std::filesystem::path path = journal_path(dir.path());
  std::optional<journal_file> file{path};
  std::int64_t queue = file->queue_for(identity_named("spool"));
};

TEST_F(JournalFile, KeepsEachQueuesEntriesInOrderAcrossReopening) {
  const std::string binary{"\0\xff", 2};
  insert("b");
  const auto other = file->queue_for(identity_named("other"));
  file->transact([&] { file->insert(other, "other", std::nullopt); });
  insert(binary);
  insert("a");
  file.emplace(path);
  EXPECT_EQ(file->queue_for(identity_named("spool")), queue);
  EXPECT_THAT(due(), ElementsAre("b", binary, "a"));
}

TEST_F(JournalFile, LimitsAReadButAlwaysReturnsOneEntry) {
  const auto first = insert("aaaa");
  insert("bbbb");
  insert("cccc");
  EXPECT_THAT(due(first), ElementsAre("bbbb", "cccc"));
  EXPECT_THAT(due(0, 2), ElementsAre("aaaa", "bbbb"));
  EXPECT_THAT(due(0, 100, 5), ElementsAre("aaaa", "bbbb"));
  EXPECT_THAT(due(0, 100, 1), ElementsAre("aaaa"));
}

// A reader's cursor would skip an entry whose ID was reused.
TEST_F(JournalFile, NeverReusesAnEntrysId) {
  const auto first = insert("a");
  remove(first);
  file.emplace(path);
  EXPECT_GT(insert("b"), first);
}

TEST_F(JournalFile, RequeuesASetAsideEntryAtTheEnd) {
  const auto id = insert("a");
  insert("b");
  fail(id, entry_state::set_aside);
  EXPECT_THAT(due(), ElementsAre("b"));
  EXPECT_EQ(file->find(queue, id, false).value().failure, "refused");

  file->transact([&] { file->requeue(queue, id, queue); });
  EXPECT_THAT(due(), ElementsAre("b", "a"));
  EXPECT_FALSE(file->find(queue, id, false));
  const auto again = file->waiting_after(queue, 0, 2, 100).back();
  EXPECT_FALSE(again.failure || again.damaged);
  EXPECT_EQ(again.progress, "half");
  EXPECT_THAT(file->check(), IsEmpty());
}

TEST_F(JournalFile, OrdersDeferredEntriesByTheirNextTry) {
  const auto late = insert("late");
  const auto soon = insert("soon");
  insert("fresh");
  fail(late, entry_state::deferred, 20);
  fail(soon, entry_state::deferred, 10);
  std::vector<std::int64_t> ids;
  file->for_each_deferred(queue, [&](std::int64_t id, std::int64_t /*next_try_ms*/) {
    ids.push_back(id);
    return true;
  });
  EXPECT_THAT(ids, ElementsAre(soon, late));
  EXPECT_THAT(due(), ElementsAre("fresh"));
  remove(soon);
  EXPECT_EQ(file->queues().at(0).due, 2);
  EXPECT_EQ(file->queues().at(0).deferred, 1);
}

TEST_F(JournalFile, TwoConnectionsNeverGiveOutOneId) {
  insert("a");
  journal_file other{path};
  std::int64_t theirs = 0;
  other.transact([&] { theirs = other.insert(queue, "b", {}); });
  EXPECT_GT(insert("c"), theirs);
}

TEST_F(JournalFile, CountsSetAsideEntriesInAQueuesBytes) {
  insert("a");
  insert(std::string(5000, 'x'), "refused");
  remove(insert("delivered"));
  const auto totals = file->queues().at(0);
  EXPECT_EQ(totals.due, 1);
  EXPECT_EQ(totals.set_aside, 1);
  EXPECT_EQ(totals.bytes, journal_file::footprint(1) + journal_file::footprint(5000));
}

TEST_F(JournalFile, FootprintsAddUpToAboutTheFilesSize) {
  for (const std::size_t size : {500U, 2100U, 7000U}) {
    file.reset();
    const auto before = std::filesystem::file_size(path);
    file.emplace(path);
    file->transact([&] {
      for (int i = 0; i < 200; ++i) file->insert(queue, std::string(size, 'x'), {});
    });
    file.reset();
    const auto growth = static_cast<double>(std::filesystem::file_size(path) - before);
    EXPECT_NEAR(static_cast<double>(200 * journal_file::footprint(size)) / growth, 1, 0.2) << size;
  }
}

TEST_F(JournalFile, ListsAllEntriesOrOnlyThoseThatFailed) {
  const auto waiting = insert("a");
  const auto aside = insert("b", "refused");
  const auto retrying = insert("c");
  fail(retrying, entry_state::waiting);
  const auto listed = [&](bool only_failed) {
    std::vector<std::int64_t> ids;
    file->for_each(queue, only_failed, [&](const journal_entry& one) { ids.push_back(one.id); });
    return ids;
  };
  EXPECT_THAT(listed(true), ElementsAre(aside, retrying));
  EXPECT_THAT(listed(false), ElementsAre(aside, waiting, retrying));
}

TEST_F(JournalFile, RollsBackATransactionThatThrows) {
  const auto id = insert("kept");
  const auto changes = [&] {
    file->remove(queue, id, journal_file::footprint(4));
    file->insert(queue, "lost", {});
    throw std::runtime_error{"failed"};
  };
  EXPECT_THROW(file->transact(changes), std::runtime_error);
  EXPECT_THAT(due(), ElementsAre("kept"));
}

TEST_F(JournalFile, NoticesOnlyOtherConnectionsWrites) {
  const auto id = insert("a");
  EXPECT_FALSE(file->changed_externally());
  journal_file other{path};
  remove(other, queue, id);
  EXPECT_TRUE(file->changed_externally());
  EXPECT_FALSE(file->changed_externally());
  EXPECT_THAT(due(), IsEmpty());
}

TEST_F(JournalFile, ErasesRemovedEntriesFromTheFileAndItsLog) {
  const auto on_disk = [&] {
    return (content_of(path) + content_of(path.string() + "-wal")).find("secret") !=
           std::string::npos;
  };
  insert("kept");
  remove(insert("secret"));
  ASSERT_TRUE(on_disk());
  file->erase_removed();
  EXPECT_FALSE(on_disk());
  EXPECT_THAT(due(), ElementsAre("kept"));
}

}  // namespace
}  // namespace eddy::store::journal_file_test
