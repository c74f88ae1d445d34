#include <gtest/gtest.h>

#include "core/config/load.hpp"
#include "core/plugin/processor.hpp"
#include "core/runtime/hosted_output.hpp"
#include "core/runtime/hosted_processor.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/builtin.hpp"

namespace eddy::plugin {
namespace {

/// Throws on the body "throw".
struct touchy_processor final : processor {
  static void describe(spec<touchy_processor>& declared) { declared.name("touchy"); }

  future<result<void>> process(delivery& job, const host& /*here*/) override {
    if (job.messages.front().body()->bytes == "throw") throw std::runtime_error{"broken"};
    co_return result<void>{};
  }
};

struct touchy_output final : output {
  static void describe(spec<touchy_output>& declared) { declared.name("touchy"); }

  future<outcome> write(delivery job, const output_host& /*here*/) override {
    if (job.messages.front().body()->bytes == "throw") throw std::runtime_error{"broken"};
    co_return outcome{};
  }
};

struct Hosting : testing::Test, child_outputs {
  Hosting() {
    plugins.add<touchy_processor>();
    plugins.add<touchy_output>();
  }

  template <class Plan>
  Plan plan_of(const std::string& yaml) {
    config::diagnostics problems;
    parse_state components{plugins};
    config::context ctx{problems, &components};
    Plan plan;
    if (!config::read(config::load_text(yaml, {}, problems).value(), plan, ctx)) {
      throw std::runtime_error{problems.to_string()};
    }
    return plan;
  }

  static delivery request(std::string body) {
    auto origin = std::make_shared<exchange>();
    origin->from = sender::caller;
    return {origin, {message{std::move(body), metadata{origin}}}};
  }

  template <class T>
  static T now(future<T> done) {
    if (!done.ready()) throw std::logic_error{"it waits"};
    return done.take();
  }

  static future<result<void>> process_and_stop(hosted_processor& hosted, delivery& job,
                                               net::event_loop& running) {
    auto processed = co_await hosted.process(job);
    running.stop();
    co_return processed;
  }

  future<outcome> send(std::size_t /*child*/, delivery /*job*/) override {
    throw std::logic_error{"it has no children"};
  }

  registry plugins = builtin_plugins();
  net::thread_pool threads{1};
  net::event_loop loop{threads, threads};
  pipeline_context pipeline;
};

TEST_F(Hosting, AnExceptionInAProcessorFailsThatRequestAlone) {
  const auto plan = plan_of<processor_plan>("touchy: {}");
  hosted_processor hosted{plan, loop, pipeline};
  auto bad = request("throw");
  auto good = request("fine");
  EXPECT_EQ(now(hosted.process(bad)).error().kind, fault::processing);
  EXPECT_TRUE(now(hosted.process(good)));
}

TEST_F(Hosting, AnExceptionInAnOutputFailsThatRequestAlone) {
  const auto plan = plan_of<output_plan>("touchy: {}");
  hosted_output hosted{plan, loop, pipeline, *this, nullptr};
  EXPECT_EQ(now(hosted.write(request("throw"))).failure.value().kind, fault::processing);
  EXPECT_FALSE(now(hosted.write(request("fine"))).failure);
}

TEST_F(Hosting, EveryProcessorDoesWhatItsExamplesSay) {
  int checked = 0;
  for (const auto& known : plugins.all<processor>()) {
    for (const auto& example : known.declared->examples) {
      SCOPED_TRACE(known.declared->name);
      auto indented = "\n" + example.config;
      for (auto at = indented.find('\n'); at != std::string::npos;
           at = indented.find('\n', at + 1)) {
        indented.insert(at + 1, "  ");
      }
      const auto plan = plan_of<processor_plan>(known.declared->name + ':' + indented);
      // A loop runs only once.
      net::event_loop own_loop{threads, threads};
      hosted_processor hosted{plan, own_loop, pipeline};
      auto job = request(example.input);
      auto processing = process_and_stop(hosted, job, own_loop);
      own_loop.run();
      ASSERT_TRUE(now(std::move(processing)));
      ASSERT_EQ(job.messages.size(), 1U);
      EXPECT_FALSE(job.messages.front().error);
      EXPECT_EQ(job.messages.front().body()->bytes, example.output);
      ++checked;
    }
  }
  EXPECT_GT(checked, 0);
}

}  // namespace
}  // namespace eddy::plugin
