#include "core/observe/recorder.hpp"

#include <gtest/gtest.h>

#include "../runtime/fakes.hpp"
#include "core/observe/step_scope.hpp"
#include "core/plugin/component.hpp"

namespace eddy::observe {
namespace {

struct keeping_subscriber final : subscriber {
  content_limits limits{.messages = 2, .body_bytes = 4, .total_bytes = 1 << 20};
  std::vector<std::shared_ptr<const recording>> finished;

  std::optional<content_limits> wants(const exchange& /*origin*/,
                                      const plugin::host& /*input*/) override {
    return limits;
  }
  void on_finished(const std::shared_ptr<const recording>& one) override {
    finished.push_back(one);
  }
};

struct observing : ::testing::Test {
  observing() { pipeline.observer = std::make_shared<pipeline_observer>(); }

  std::shared_ptr<exchange> start() const {
    auto origin = std::make_shared<exchange>();
    if (is_watched(here)) recorder::attach(*origin, here, nullptr);
    return origin;
  }

  plugin::fakes::manual_scheduler loop;
  plugin::pipeline_context pipeline;
  plugin::identity node{"noop", "", "pipeline.processors.0"};
  plugin::host here{loop, pipeline, node};
  plugin::component instance;
  std::shared_ptr<keeping_subscriber> watcher = std::make_shared<keeping_subscriber>();
};

TEST_F(observing, a_recording_outlives_its_subscription) {
  EXPECT_FALSE(start()->observed());
  std::optional<subscription> watching{std::in_place, watcher};
  auto origin = start();
  watching.reset();
  EXPECT_FALSE(start()->observed());
  EXPECT_TRUE(watcher->finished.empty());
  origin.reset();
  EXPECT_EQ(watcher->finished.size(), 1);
}

TEST_F(observing, content_is_bounded_and_charged_to_no_budget) {
  const subscription watching{watcher};
  const auto& memory = *pipeline_policy::defaults().memory;
  const auto used = memory.used();
  {
    delivery job{start()};
    job.messages = plugin::fakes::batch_of({"ab", std::string(1 << 20, 'x'), "c"}, job.origin);
    step_scope::of_processor(job, here, nullptr).end(job, {}, instance);
  }
  EXPECT_EQ(memory.used(), used);
  const auto& seen = watcher->finished.at(0)->steps.at(1);
  EXPECT_EQ(seen.after.count, 3);
  ASSERT_EQ(seen.after.messages.size(), 2);
  EXPECT_TRUE(seen.after.messages[0].body.whole());
  EXPECT_EQ(seen.after.messages[1].body.kept->bytes, "xxxx");
  EXPECT_EQ(seen.after.messages[1].body.size, 1 << 20);
  EXPECT_EQ(seen.after.messages[1].body.kept, seen.before.messages.at(1).body.kept);
}

TEST_F(observing, each_member_of_a_batch_gets_its_own_messages_and_failure) {
  const subscription watching{watcher};
  {
    const auto combined = std::make_shared<exchange>();
    combined->has_observed_members = true;
    delivery job{combined};
    job.messages.emplace_back("good", metadata{start()});
    job.messages.emplace_back("bad", metadata{start()});
    const auto cause = std::make_shared<const error>(fault::refused, "no");
    step_scope::of_output(job, here).end(outcome::of_each({nullptr, cause}), instance);
  }
  ASSERT_EQ(watcher->finished.size(), 2);
  for (const auto& one : watcher->finished) {
    const auto& written = one->steps.at(1);
    ASSERT_EQ(written.before.count, 1);
    EXPECT_EQ(written.failure.has_value(), written.before.messages[0].body.kept->bytes == "bad");
  }
}

}  // namespace
}  // namespace eddy::observe
