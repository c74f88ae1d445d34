#include "store/journal.hpp"

#include <condition_variable>
#include <deque>
#include <mutex>

#include <gmock/gmock.h>

#include "channels.hpp"
#include "temp_dir.hpp"

namespace eddy::store::journal_test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using disposition = lease_end::disposition;

/// Stands in for a shard, and runs its tasks on the test's thread.
class test_loop final : public scheduler {
 public:
  void post(std::function<void()> task) override {
    const std::lock_guard lock{mutex_};
    tasks_.push_back(std::move(task));
    posted_.notify_one();
  }
  void after(duration /*delay*/, std::function<void()> /*task*/) override { FAIL(); }
  executor& workers() override { return *this; }
  executor& blocking_pool() override { return *this; }

  /// Runs tasks until `pending` is ready, and returns its result.
  template <class T>
  T wait(future<T> pending) {
    while (!pending.ready()) next_task()();
    return pending.take();
  }

 private:
  std::function<void()> next_task() {
    std::unique_lock lock{mutex_};
    // The limit only turns a hang into a failure.
    if (!posted_.wait_for(lock, std::chrono::minutes{1}, [&] { return !tasks_.empty(); })) {
      throw std::runtime_error{"the journal never resumed its caller"};
    }
    auto task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
};

std::vector<std::string> contents(const std::vector<lease>& leases) {
  std::vector<std::string> all;
  all.reserve(leases.size());
  for (const auto& leased : leases) all.push_back(leased.entry.content);
  return all;
}

struct Journal : testing::Test {
  /// Returns a channel in a deployment of its own.
  journal::channel_ref new_channel() {
    return make_channel(meters, identity_named("spool"), &deployments.emplace_back());
  }

  journal::channel_ref join(journal::channel_ref chan) {
    EXPECT_TRUE(loop.wait(opened->join(chan, loop)));
    return chan;
  }
  journal::channel_ref join() { return join(new_channel()); }
  void leave(const journal::channel_ref& chan) { loop.wait(opened->leave(chan, loop)); }

  void append(channel& chan, std::string content, std::optional<std::string> failure = {}) {
    EXPECT_TRUE(loop.wait(opened->append(chan, std::move(content), std::move(failure), loop)));
  }

  std::vector<lease> fetch(channel& chan) { return loop.wait(opened->fetch(chan, loop)); }

  void end(const lease& leased, disposition how, std::string failure = {}) {
    const auto& entry = leased.entry;
    opened->end_lease({entry.id, entry.queue, entry.size, how, std::move(failure)});
  }

  void defer(const lease& leased, std::int64_t milliseconds) {
    const auto& entry = leased.entry;
    opened->end_lease({entry.id, entry.queue, entry.size, disposition::deferred, "500",
                       entry.attempts + 1, unix_milliseconds() + milliseconds, "half"});
  }

  journal_entry stored(const lease& leased) const {
    return journal_file{path}.find(leased.entry.queue, leased.entry.id, true).value();
  }

  /// Returns once the journal's thread has acted on every earlier call.
  void catch_up() {
    // `leave` can resume its caller in the same pass as earlier calls, but a second one cannot.
    for (int pass = 0; pass < 2; ++pass) leave(new_channel());
  }

  temp_dir dir;
  std::filesystem::path path = journal_path(dir.path());
  metrics::registry meters;
  std::deque<int> deployments;
  test_loop loop;
  std::optional<journal> opened{path};
};

TEST_F(Journal, DeliversConcurrentAppendsInOrder) {
  const auto chan = join();
  std::vector<std::string> sent;
  std::vector<future<result<void>>> appends;
  for (int i = 0; i < 300; ++i) {
    sent.push_back(std::to_string(i));
    appends.push_back(opened->append(*chan, sent.back(), std::nullopt, loop));
  }
  for (auto& pending : appends) EXPECT_TRUE(loop.wait(std::move(pending)));

  opened->end_when_empty(chan, false);
  std::vector<std::string> received;
  for (auto leases = fetch(*chan); !leases.empty(); leases = fetch(*chan)) {
    std::ranges::copy(contents(leases), std::back_inserter(received));
  }
  EXPECT_EQ(received, sent);
}

TEST_F(Journal, AnAppendCompletesAWaitingFetch) {
  const auto chan = join();
  auto waiting = opened->fetch(*chan, loop);
  catch_up();
  EXPECT_FALSE(waiting.ready());
  append(*chan, "a");
  EXPECT_THAT(contents(loop.wait(std::move(waiting))), ElementsAre("a"));
}

TEST_F(Journal, RedeliversReturnedAndUnfinishedLeasesAfterReopening) {
  const auto chan = join();
  for (const auto* content : {"delivered", "returned", "refused", "unfinished"}) {
    append(*chan, content);
  }
  const auto leases = fetch(*chan);
  end(leases.at(0), disposition::delivered);
  end(leases.at(1), disposition::returned);
  end(leases.at(2), disposition::set_aside, "400");
  leave(chan);

  opened.emplace(path);
  EXPECT_THAT(contents(fetch(*join())), ElementsAre("returned", "unfinished"));
  EXPECT_EQ(stored(leases.at(2)).failure, "400");
}

TEST_F(Journal, ANewDeploymentWaitsForTheOldOnesLeases) {
  const auto old = join();
  append(*old, "a");
  append(*old, "b");
  const auto leases = fetch(*old);

  const auto next = join();
  opened->end_when_empty(next, false);
  auto waiting = opened->fetch(*next, loop);
  end(leases.at(0), disposition::delivered);
  catch_up();
  EXPECT_TRUE(*leases.at(1).revocation);
  EXPECT_FALSE(waiting.ready());

  end(leases.at(1), disposition::returned);
  EXPECT_THAT(contents(loop.wait(std::move(waiting))), ElementsAre("b"));
}

TEST_F(Journal, StoppingEndsAFetchAndRevokesLeases) {
  const auto chan = join();
  append(*chan, "a");
  const auto leases = fetch(*chan);
  auto waiting = opened->fetch(*chan, loop);
  opened->stop(chan);
  EXPECT_THAT(loop.wait(std::move(waiting)), IsEmpty());
  EXPECT_TRUE(*leases.at(0).revocation);
}

TEST_F(Journal, ADeferredEntryReturnsWhenItIsDueAndHoldsUpNoOther) {
  const auto chan = join();
  append(*chan, "soon");
  append(*chan, "late");
  const auto leases = fetch(*chan);
  defer(leases.at(0), 30);
  defer(leases.at(1), 3'600'000);
  opened->end_when_empty(chan, false);

  const auto again = fetch(*chan);
  ASSERT_THAT(contents(again), ElementsAre("soon"));
  EXPECT_EQ(again[0].entry.attempts, 1);
  EXPECT_EQ(again[0].entry.progress, "half");
  end(again[0], disposition::delivered);
  append(*chan, "fresh");
  EXPECT_THAT(contents(fetch(*chan)), ElementsAre("fresh"));

  opened->retry_deferred(chan);
  EXPECT_THAT(contents(fetch(*chan)), ElementsAre("late"));
}

TEST_F(Journal, StoresTheLastErrorOfALeasedEntry) {
  const auto chan = join();
  append(*chan, "a");
  const auto leased = fetch(*chan).at(0);
  opened->note_failure({leased.entry.id, leased.entry.queue, 4, "503"});
  catch_up();
  EXPECT_EQ(stored(leased).failure, "503");
  EXPECT_EQ(stored(leased).attempts, 4);
  EXPECT_EQ(stored(leased).state, entry_state::waiting);
}

TEST_F(Journal, DroppingAnEntryRevokesOnlyItsLease) {
  const auto chan = join();
  append(*chan, "dropped");
  append(*chan, "kept");
  const auto leases = fetch(*chan);
  const auto& dropped = leases.at(0).entry;
  journal_file other{path};
  other.transact([&] { other.remove(dropped.queue, dropped.id, dropped.size); });
  // This runs the periodic work at once.
  opened->watch_unclaimed({});
  catch_up();
  EXPECT_TRUE(*leases.at(0).revocation);
  EXPECT_FALSE(*leases.at(1).revocation);
  end(leases.at(0), disposition::delivered);
  catch_up();
  EXPECT_EQ(gauge(meters, "due"), 1);
}

TEST_F(Journal, KeepsItsEntriesWhenItsFolderIsRemoved) {
  const auto chan = join();
  append(*chan, "before");
  for (const auto& file : std::filesystem::directory_iterator{dir.path()}) remove(file.path());
  append(*chan, "after");
  opened.emplace(path);
  EXPECT_THAT(contents(fetch(*join())), ElementsAre("before", "after"));
}

TEST_F(Journal, IsFullUntilAnEntryIsDelivered) {
  const auto chan = new_channel();
  chan->max_bytes = 2 * journal_file::footprint(1);
  join(chan);
  append(*chan, "a");
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
  append(*chan, "b");
  EXPECT_STRNE(chan->full_reason.load(), nullptr);

  const auto leases = fetch(*chan);
  end(leases.at(0), disposition::set_aside, "400");
  catch_up();
  EXPECT_STRNE(chan->full_reason.load(), nullptr);

  end(leases.at(1), disposition::delivered);
  catch_up();
  EXPECT_STREQ(chan->full_reason.load(), nullptr);
  EXPECT_EQ(gauge(meters, "due"), 0);
  EXPECT_EQ(gauge(meters, "set_aside"), 1);
  EXPECT_EQ(gauge(meters, "bytes"), journal_file{path}.queues().at(0).bytes);
}

TEST_F(Journal, RefusesASecondOpenerUntilTheFirstCloses) {
  join();
  journal second{path};
  const auto refused = loop.wait(second.join(new_channel(), loop));
  ASSERT_FALSE(refused);
  EXPECT_THAT(refused.error().summary, HasSubstr("another process is using the journal"));
  opened.reset();
  EXPECT_TRUE(loop.wait(second.join(new_channel(), loop)));
}

TEST_F(Journal, ASetAsideOnlyChannelCreatesNoFileUntilItWrites) {
  const auto chan = new_channel();
  chan->set_aside_only = true;
  join(chan);
  EXPECT_TRUE(std::filesystem::is_empty(dir.path()));

  append(*chan, "a", "400");
  opened->end_when_empty(chan, false);
  EXPECT_THAT(fetch(*chan), IsEmpty());
  EXPECT_EQ(journal_file{path}.queues().at(0).set_aside, 1);
}

TEST_F(Journal, DiscardsATestRunsEntriesWhenItLeaves) {
  const auto chan = new_channel();
  chan->identity.isolate_for_test("1");
  append(*join(chan), "a");
  leave(chan);
  EXPECT_TRUE(journal_file{path}.queues().empty());
}

}  // namespace
}  // namespace eddy::store::journal_test
