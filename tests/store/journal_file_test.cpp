#include "store/journal_file.hpp"

#include <gmock/gmock.h>

#include "channels.hpp"
#include "temp_dir.hpp"

namespace eddy::store::journal_file_test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct JournalFile : testing::Test {
  std::int64_t insert(std::string_view content) {
    return file->insert(queue, content, std::nullopt);
  }

  std::vector<std::string> due(std::int64_t after = 0, std::size_t count = 100,
                               std::size_t bytes = 1000) {
    std::vector<std::string> contents;
    for (const auto& entry : file->due_after(queue, after, count, bytes)) {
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
  file->insert(file->queue_for(identity_named("other")), "other", std::nullopt);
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
  file->remove(first);
  file.emplace(path);
  EXPECT_GT(insert("b"), first);
}

TEST_F(JournalFile, RequeuesASetAsideEntryAtTheEnd) {
  const auto id = insert("a");
  insert("b");
  file->set_aside(id, "refused");
  EXPECT_THAT(due(), ElementsAre("b"));
  EXPECT_EQ(file->find(id).value().failure, "refused");

  const auto new_id = file->requeue(id, queue);
  EXPECT_THAT(due(), ElementsAre("b", "a"));
  EXPECT_FALSE(file->find(id));
  EXPECT_FALSE(file->find(new_id).value().failure);
}

TEST_F(JournalFile, CountsSetAsideEntriesInAQueuesBytes) {
  insert("a");
  file->insert(queue, std::string(5000, 'x'), "refused");
  file->remove(insert("delivered"));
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
      for (int i = 0; i < 200; ++i) insert(std::string(size, 'x'));
    });
    file.reset();
    const auto growth = static_cast<double>(std::filesystem::file_size(path) - before);
    EXPECT_NEAR(static_cast<double>(200 * journal_file::footprint(size)) / growth, 1, 0.2) << size;
  }
}

TEST_F(JournalFile, ListsEntriesThatAreSetAsideOrUnclaimed) {
  const auto waiting = insert("a");
  const auto failed = file->insert(queue, "b", "refused");
  const auto listed = [&] {
    std::vector<std::int64_t> ids;
    file->for_each_stuck([&](const journal_entry& entry) { ids.push_back(entry.id); });
    return ids;
  };
  EXPECT_THAT(listed(), ElementsAre(failed));
  file->mark_claimed(queue, false);
  EXPECT_THAT(listed(), testing::UnorderedElementsAre(waiting, failed));
}

TEST_F(JournalFile, RollsBackATransactionThatThrows) {
  const auto id = insert("kept");
  const auto changes = [&] {
    file->remove(id);
    insert("lost");
    throw std::runtime_error{"failed"};
  };
  EXPECT_THROW(file->transact(changes), std::runtime_error);
  EXPECT_THAT(due(), ElementsAre("kept"));
}

TEST_F(JournalFile, NoticesOnlyOtherConnectionsWrites) {
  const auto id = insert("a");
  EXPECT_FALSE(file->changed_externally());
  journal_file{path}.remove(id);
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
  file->remove(insert("secret"));
  ASSERT_TRUE(on_disk());
  file->erase_removed();
  EXPECT_FALSE(on_disk());
  EXPECT_THAT(due(), ElementsAre("kept"));
}

}  // namespace
}  // namespace eddy::store::journal_file_test
