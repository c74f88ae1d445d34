#include "actors/runtime/shard.hpp"

#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "actors/correlator.hpp"
#include "actors/runtime/runtime.hpp"
#include "core/telemetry/log.hpp"

namespace eddy::actors {
namespace {

/// Answers each pair of deliveries in reverse order, with their own messages.
class reverser final : public shard_actor {
 public:
  reverser(caf::actor_config& config, shard* home, std::set<std::thread::id>* threads)
      : shard_actor{config, home}, threads_{threads} {}

  caf::behavior make_behavior() override {
    return {[this](deliver& request) {
              threads_->insert(std::this_thread::get_id());
              if (!held_) {
                held_ = std::move(request);
                return;
              }
              for (auto* each : {&request, &*held_}) {
                send_outcome(each->id, {std::nullopt, eddy::response{each->job.messages}});
              }
              held_.reset();
            },
            [this](stop) { quit(); }};
  }

 private:
  std::set<std::thread::id>* threads_;
  std::optional<deliver> held_;
};

struct observations {
  std::set<std::thread::id> asker_threads;
  std::set<std::thread::id> reverser_threads;
  int matched = 0;
};

constexpr int question_count = 1000;

class asker final : public shard_actor {
 public:
  asker(caf::actor_config& config, shard* home, caf::actor other, observations* seen)
      : shard_actor{config, home}, other_{std::move(other)}, seen_{seen} {}

  caf::behavior make_behavior() override {
    for (int n = 0; n < question_count; ++n) ask(std::to_string(n));
    return {[this](delivered& reply) {
      seen_->asker_threads.insert(std::this_thread::get_id());
      auto repeated = reply;
      correlator_.complete(reply);
      correlator_.complete(repeated);
      if (++answers_ < question_count) return;
      tell(other_, stop{});
      quit();
    }};
  }

 private:
  detached ask(std::string text) {
    delivery job;
    job.messages.emplace_back(text);
    auto sent = correlator_.send(other_, std::move(job));
    const auto ended = co_await sent.ended;
    if (ended.answer->messages.front().body()->bytes == text) ++seen_->matched;
  }

  caf::actor other_;
  observations* seen_;
  correlator correlator_{*this};
  int answers_ = 0;
};

detached stop_when_all_have_ended(runtime& shards) {
  while (shards.living_actors() != 0)
    co_await sleep(shards.control(), std::chrono::milliseconds{1});
  shards.stop();
}

TEST(Shards, ActorsStayHomeAndEachAnswerFindsItsQuestion) {
  observations seen;
  runtime shards{2};
  shards[0].spawn<asker>(shards[1].spawn<reverser>(&seen.reverser_threads), &seen);
  stop_when_all_have_ended(shards);
  shards.run();

  EXPECT_EQ(seen.matched, question_count);
  EXPECT_EQ(seen.asker_threads, std::set{std::this_thread::get_id()});
  ASSERT_EQ(seen.reverser_threads.size(), 1U);
  EXPECT_NE(seen.reverser_threads, seen.asker_threads);
}

class thrower final : public shard_actor {
 public:
  using shard_actor::shard_actor;

  caf::behavior make_behavior() override {
    return {[](stop) { throw std::runtime_error{"on purpose"}; }};
  }
};

TEST(Shards, AnExceptionEndsOnlyTheActorThatThrewIt) {
  observations seen;
  runtime shards{1};
  const auto doomed = shards[0].spawn<thrower>();
  tell(doomed, stop{});
  tell(doomed, stop{});
  shards[0].spawn<asker>(shards[0].spawn<reverser>(&seen.reverser_threads), &seen);
  stop_when_all_have_ended(shards);
  shards.run();

  EXPECT_EQ(seen.matched, question_count);
}

TEST(Shards, AnUnexpectedMessageIsLoggedAndItsReceiverGoesOn) {
  observations seen;
  runtime shards{1};
  const auto receiver = shards[0].spawn<reverser>(&seen.reverser_threads);
  testing::internal::CaptureStderr();
  tell(receiver, start_reading{});
  shards[0].spawn<asker>(receiver, &seen);
  stop_when_all_have_ended(shards);
  shards.run();
  log::flush();

  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              testing::ContainsRegex("does not handle.*reverser.*start_reading"));
  EXPECT_EQ(seen.matched, question_count);
}

}  // namespace
}  // namespace eddy::actors
