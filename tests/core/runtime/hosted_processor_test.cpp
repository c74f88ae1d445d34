#include "core/runtime/hosted_processor.hpp"

#include <gtest/gtest.h>

#include "core/plugin/processor_list.hpp"
#include "fakes.hpp"

namespace eddy::plugin::processor_tests {
namespace {

using fakes::batch_of;
using fakes::result_of;
using fakes::strings;
using fakes::text_of;
using action = std::function<result<void>(delivery&, const host&)>;

struct scripted final : processor {
  explicit scripted(action what) : act{std::move(what)} {}

  future<result<void>> process(delivery& job, const host& here) override {
    co_return act(job, here);
  }

  action act;
};

struct sequence final : processor {
  std::vector<nesting> nested() const override { return {{&steps}}; }
  void open(const host& here) override { steps.open(here); }
  future<result<void>> process(delivery& job, const host& /*here*/) override {
    return steps.process(job);
  }

  processor_list steps;
};

struct HostedProcessor : testing::Test {
  static processor_plan plan_of(const std::string& label, action act) {
    return plan_for<processor>({.label = label}, scripted{std::move(act)});
  }

  static processor_plan sequence_of(std::vector<processor_plan> plans) {
    sequence outer;
    outer.steps.plans = std::move(plans);
    return plan_for<processor>({.label = "sequence"}, std::move(outer));
  }

  /// A processor that adds its label and each batch to `calls`.
  processor_plan recorder(const std::string& label) {
    return plan_of(label, [this](delivery& job, const host& here) -> result<void> {
      calls.push_back(here.self.label + ':' + text_of(job.messages));
      return {};
    });
  }

  static processor_plan error_setter(const std::string& label) {
    return plan_of(label, [](delivery& job, const host& here) -> result<void> {
      set_error(job.messages.front(), {fault::delivery, here.self.label + " failed"}, here);
      return {};
    });
  }

  delivery job_of(const std::vector<strings>& batches) const {
    delivery job{origin};
    for (const auto& bodies : batches) job.add_batch(batch_of(bodies, origin));
    return job;
  }

  result<void> run(const processor_plan& plan, delivery& job) {
    hosted_processor hosted{plan, loop, pipeline};
    return result_of(hosted.process(job));
  }

  fakes::manual_scheduler loop;
  pipeline_context pipeline;
  std::shared_ptr<exchange> origin = std::make_shared<exchange>();
  strings calls;
};

TEST_F(HostedProcessor, AnExceptionFailsOnlyItsDeliveryAndNamesTheProcessor) {
  const auto plan = plan_of("touchy", [](delivery& job, const host&) -> result<void> {
    if (text_of(job.messages) == "bad") throw std::runtime_error{"broken"};
    return {};
  });
  hosted_processor hosted{plan, loop, pipeline};
  auto bad = job_of({{"bad"}});
  auto good = job_of({{"good"}});
  const auto failed = result_of(hosted.process(bad));
  ASSERT_FALSE(failed);
  EXPECT_EQ(failed.error().kind, fault::processing);
  EXPECT_EQ(failed.error().summary, "touchy: broken");
  EXPECT_TRUE(result_of(hosted.process(good)));
}

TEST_F(HostedProcessor, BatchesAreProcessedOneAtATimeAndKeepTheirOrder) {
  const auto plan = plan_of("split", [this](delivery& job, const host&) -> result<void> {
    calls.push_back(text_of(job.messages));
    for (const auto& one : std::exchange(job.messages, {})) {
      if (one.body()->bytes != "drop") job.add_batch({one});
    }
    return {};
  });
  auto job = job_of({{"drop"}, {"a", "b"}, {"c"}});
  ASSERT_TRUE(run(plan, job));
  EXPECT_EQ(calls, (strings{"drop", "a,b", "c"}));
  strings made;
  for (const auto& one : job.take_batches()) made.push_back(text_of(one));
  EXPECT_EQ(made, (strings{"a", "b", "c"}));
}

TEST_F(HostedProcessor, TheResponsesOfAllBatchesTogetherReplaceAnEarlierOne) {
  const auto plan = plan_of("respond", [](delivery& job, const host&) -> result<void> {
    job.answer = response{job.messages};
    return {};
  });
  auto job = job_of({{"a"}, {"b"}});
  job.answer = response{batch_of({"earlier"}, origin)};
  ASSERT_TRUE(run(plan, job));
  EXPECT_EQ(text_of(job.answer.value().messages), "a,b");
}

TEST_F(HostedProcessor, AFailedBatchStopsTheLaterOnes) {
  const auto plan = plan_of("fail", [this](delivery& job, const host&) -> result<void> {
    calls.push_back(text_of(job.messages));
    if (calls.back() == "b") return fail(fault::delivery, "down");
    return {};
  });
  auto job = job_of({{"a"}, {"b"}, {"c"}});
  EXPECT_FALSE(run(plan, job));
  EXPECT_EQ(calls, (strings{"a", "b"}));
}

TEST_F(HostedProcessor, AMessageKeepsItsFirstErrorAndTravelsOn) {
  auto job = job_of({{"a"}});
  ASSERT_TRUE(run(sequence_of({error_setter("one"), error_setter("two"), recorder("end")}), job));
  ASSERT_TRUE(job.messages.front().error);
  EXPECT_EQ(job.messages.front().error->summary, "one failed");
  EXPECT_EQ(job.messages.front().error->source->label, "one");
  EXPECT_EQ(calls, strings{"end:a"});
}

TEST_F(HostedProcessor, ANewErrorReplacesOneThatWasRouted) {
  auto job = job_of({{"a"}});
  ASSERT_TRUE(run(error_setter("one"), job));
  job.messages.front().error_routed = true;
  ASSERT_TRUE(run(error_setter("two"), job));
  EXPECT_EQ(job.messages.front().error->summary, "two failed");
  EXPECT_TRUE(has_unhandled_error(job.messages.front()));
}

TEST_F(HostedProcessor, OnlyAPermanentFailureIsReportedAsTheEarlierError) {
  const auto failure_after_error = [this](fault kind) {
    const auto failing = plan_of(
        "two", [kind](delivery&, const host&) -> result<void> { return fail(kind, "own"); });
    auto job = job_of({{"a"}});
    const auto ended = run(sequence_of({error_setter("one"), failing}), job);
    return ended ? error{} : ended.error();
  };
  EXPECT_EQ(failure_after_error(fault::invalid).summary, "one failed");
  EXPECT_TRUE(failure_after_error(fault::invalid).permanent());
  EXPECT_EQ(failure_after_error(fault::timeout).summary, "own");
}

TEST_F(HostedProcessor, AResumedDeliveryContinuesAfterTheProcessorThatStoredIt) {
  const auto store = recorder("store");
  const auto plan =
      sequence_of({recorder("before"), sequence_of({recorder("elsewhere")}),
                   sequence_of({recorder("first"), store, recorder("inner")}), recorder("outer")});
  auto job = job_of({{"a"}});
  job.resume_after = store.prototype.get();
  ASSERT_TRUE(run(plan, job));
  EXPECT_EQ(calls, (strings{"inner:a", "outer:a"}));
  EXPECT_EQ(job.resume_after, nullptr);
}

TEST_F(HostedProcessor, AListStopsOnceEveryMessageIsDropped) {
  const auto drop = plan_of("drop", [](delivery& job, const host&) -> result<void> {
    job.messages.clear();
    return {};
  });
  auto job = job_of({{"a"}});
  ASSERT_TRUE(run(sequence_of({drop, recorder("after")}), job));
  EXPECT_TRUE(calls.empty());
}

}  // namespace
}  // namespace eddy::plugin::processor_tests
