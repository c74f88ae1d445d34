#include "app/testing/run_test.hpp"

#include <cstdlib>
#include <memory>
#include <system_error>

#include <fmt/core.h>

#include "app/testing/conditions.hpp"
#include "app/testing/test_file.hpp"
#include "core/base/read_file.hpp"
#include "core/config/units.hpp"
#include "core/message/exchange_state.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/value/json.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::app {
namespace {

/// Sets process environment variables for `env()` to read, and restores them when destroyed.
class scoped_environment {
 public:
  explicit scoped_environment(const named_values& variables) {
    for (const auto& [name, text] : variables) {
      earlier_.emplace_back(name, config::process_environment(name));
      ::setenv(name.c_str(), text.c_str(), 1);
    }
  }
  scoped_environment(const scoped_environment&) = delete;
  scoped_environment& operator=(const scoped_environment&) = delete;

  ~scoped_environment() {
    for (const auto& [name, text] : earlier_) {
      std::ignore = text ? ::setenv(name.c_str(), text->c_str(), 1) : ::unsetenv(name.c_str());
    }
  }

 private:
  std::vector<std::pair<std::string, std::optional<std::string>>> earlier_;
};

class temp_directory {
 public:
  temp_directory() {
    if (::mkdtemp(path.data()) == nullptr) {
      throw std::system_error{errno, std::generic_category(), "cannot create " + path};
    }
  }
  temp_directory(const temp_directory&) = delete;
  temp_directory& operator=(const temp_directory&) = delete;

  ~temp_directory() {
    std::error_code left_behind;
    std::filesystem::remove_all(path, left_behind);
  }

  std::string path = std::filesystem::temp_directory_path() / "eddy-test-XXXXXX";
};

result<std::string> body_for(const test_input& input, const std::string& test_file) {
  if (input.file_content) return read_file(resolve_test_path(test_file, *input.file_content));
  if (input.json_content) return json::write(input.json_content->content);
  return input.content.content.value_or("");
}

/// Runs one test's processors on a private event loop.
class test_runner {
 public:
  test_runner(test_case test, std::string test_file, test_target target,
              const std::filesystem::path& data_dir)
      : test_{std::move(test)},
        test_file_{std::move(test_file)},
        target_{std::move(target)},
        pipeline_{.name = target_.pipeline_name, .data_dir = data_dir, .policy = &target_.policy} {
    pipeline_.abort = [this](const std::string& reason) {
      loop_.post([this, reason] { abort_test(reason); });
    };
    if (!test_.input_batch.empty()) test_.input_batches.push_back(test_.input_batch);
  }
  test_runner(const test_runner&) = delete;
  test_runner& operator=(const test_runner&) = delete;

  ~test_runner() { threads_.join(); }

  std::vector<std::string> run(duration timeout) {
    deadline_ = from_now(timeout);
    loop_.after(timeout, [this] { loop_.stop(); });
    loop_.post([this] { run_and_check(); });
    loop_.run();
    if (clock::now() >= deadline_) {
      return {fmt::format("not done after {}; see --timeout", config::format_duration(timeout))};
    }
    return failures_;
  }

  /// Returns true if a processor is still running. The runner must not be destroyed in that case.
  bool busy() const { return busy_; }

 private:
  void abort_test(std::string reason) {
    failures_ = {std::move(reason)};
    loop_.stop();
  }

  detached run_and_check() {
    busy_ = true;
    try {
      auto processing = process_all();
      const auto received = co_await processing;
      failures_ = received ? unmet_conditions(test_, test_file_, *received)
                           : std::vector{received.error().reason()};
    } catch (const std::exception& thrown) {
      failures_ = {thrown.what()};
    }
    busy_ = false;
    loop_.stop();
  }

  future<result<std::vector<batch>>> process_all() {
    for (const auto& cache : target_.caches.plans) {
      auto opened = cache.prototype->open(cache.id, pipeline_);
      if (!opened) co_return fail(std::move(opened.error()));
    }
    for (const auto& limit : target_.rate_limits.plans) {
      auto opened = limit.prototype->open(limit.id, pipeline_);
      if (!opened) co_return fail(std::move(opened.error()));
    }
    steps_.plans = target_.processors;
    steps_.open({loop_, pipeline_, self_});

    std::vector<batch> received;
    for (const auto& inputs : test_.input_batches) {
      auto job = delivery_of(inputs);
      if (!job) co_return fail(std::move(job.error()));
      auto processing = steps_.process(*job);
      const auto processed = co_await processing;
      // Settle the exchange as an output's acknowledgement would, so that `dedupe` remembers its
      // keys.
      auto settling = job->origin->state().completion.run(processed.has_value(), loop_);
      co_await settling;
      if (!processed) {
        co_return fail(fault::processing,
                       "processors resulted in error: " + processed.error().reason());
      }
      for (auto& made : job->take_batches()) {
        if (!made.empty()) received.push_back(std::move(made));
      }
    }
    co_return received;
  }

  result<delivery> delivery_of(const std::vector<test_input>& inputs) const {
    const auto origin = std::make_shared<exchange>();
    origin->policy = &target_.policy;
    origin->deadline = deadline_;
    delivery job{origin};
    for (const auto& input : inputs) {
      auto body = body_for(input, test_file_);
      if (!body) return fail(std::move(body.error()));
      auto& one = job.messages.emplace_back(std::move(*body), metadata{origin});
      for (const auto& [key, written] : input.metadata) one.meta.set(key, written.content);
    }
    return job;
  }

  test_case test_;
  std::string test_file_;
  test_target target_;
  plugin::pipeline_context pipeline_;
  plugin::identity self_;
  net::thread_pool threads_{2};
  net::event_loop loop_{threads_, threads_};
  plugin::processor_list steps_;
  instant deadline_;
  std::vector<std::string> failures_;
  bool busy_ = false;
};

}  // namespace

std::vector<std::string> run_test(const test_case& test, const std::string& test_file,
                                  config_cache& configs, duration timeout) {
  const scoped_environment variables{test.environment};
  const temp_directory data_dir;
  config::diagnostics problems{test_file};
  auto target = read_target(test, test_file, configs, data_dir.path, problems);
  if (!target || problems.has_errors()) {
    std::vector<std::string> failures;
    for (const auto& problem : problems.sorted()) failures.push_back(problems.to_string(problem));
    if (failures.empty()) failures.emplace_back("its processors cannot be read");
    return failures;
  }
  auto runner = std::make_unique<test_runner>(test, test_file, std::move(*target), data_dir.path);
  auto failures = runner->run(timeout);
  // NOLINTNEXTLINE(bugprone-unused-return-value): leaked on purpose, since it is still in use.
  if (runner->busy()) runner.release();
  return failures;
}

}  // namespace eddy::app
