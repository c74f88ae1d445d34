#include <iostream>
#include <set>

#include <fmt/format.h>

#include "app/command_line.hpp"
#include "app/config/lint.hpp"
#include "app/config/paths.hpp"
#include "app/testing/run_test.hpp"
#include "app/testing/test_file.hpp"
#include "core/telemetry/log.hpp"
#include "plugins/lib/fields/log_levels.hpp"

namespace eddy::app {
namespace {

struct test_flags {
  std::vector<std::string> paths;
  std::string log_level = "off";
  std::string timeout = "1m";
};

/// Parses a flag's value like a config field of type `T`. Throws if the value is invalid.
template <class T>
T read_test_flag(const char* name, const std::string& text) {
  const config::node written{.kind = config::node_kind::scalar, .text = text};
  config::diagnostics problems{name};
  config::context ctx{problems};
  T meant{};
  if (config::read(written, meant, ctx)) return meant;
  throw std::invalid_argument{problems.to_string(problems.sorted().front())};
}

/// The results of one config's tests.
struct test_report {
  /// One paragraph for each failure, ending in a line break.
  std::vector<std::string> failures;
  std::size_t tests = 0;
};

test_report test_config(const std::string& config, const run_options& options, duration timeout) {
  const auto files = test_files_of(config);
  test_report report;
  std::set<std::string> lints;
  const auto add_lints = [&](const config::diagnostics& problems) {
    for (const auto& problem : problems.sorted()) {
      auto line = fmt::format("Lint: {}\n", problems.to_string(problem));
      if (problem.level != config::severity::error || !lints.insert(line).second) continue;
      if (lints.size() == 1) report.failures.emplace(report.failures.begin());
      report.failures.front() += line;
    }
  };
  if (!files.empty() && std::filesystem::exists(config)) add_lints(lint_pipeline(config, options));
  config_cache configs{options.loading};
  for (const auto& file : files) {
    config::diagnostics problems{file};
    const auto tests = read_tests(file, problems);
    add_lints(problems);
    report.tests += tests.size();
    for (const auto& test : tests) {
      const auto unmet = run_test(test, file, configs, timeout);
      if (unmet.empty()) continue;
      report.failures.push_back(fmt::format("{} [{}line {}]:\n{}\n", *test.name,
                                            file == config ? "" : file + ", ", test.name.where.line,
                                            fmt::join(unmet, "\n")));
    }
  }
  return report;
}

int test_all(std::vector<std::string> paths, const test_flags& flags, run_options options) {
  if (paths.empty()) paths.emplace_back("./...");
  const auto timeout = read_test_flag<duration>("--timeout", flags.timeout);
  log::configure({.threshold = read_test_flag<log::level>("--log", flags.log_level)});
  // Each test may set variables of its own.
  options.loading.skip_env_var_check = true;

  std::set<std::string> configs;
  for (const auto& path : config_paths(paths)) {
    if (!std::filesystem::exists(path)) throw std::invalid_argument{"there is no file " + path};
    configs.insert(config_under_test(path));
  }
  std::string failures;
  std::size_t tests = 0;
  for (const auto& config : configs) {
    const auto report = test_config(config, options, timeout);
    log::flush();
    tests += report.tests;
    if (!report.failures.empty()) {
      std::cout << "Test '" << config << "' failed\n" << std::flush;
      failures += fmt::format("\n--- {} ---\n\n{}", config, fmt::join(report.failures, "\n"));
    } else if (report.tests != 0) {
      std::cout << "Test '" << config << "' succeeded\n" << std::flush;
    }
  }
  if (!failures.empty()) {
    std::cout << "\nFailures:\n" << failures;
  } else if (tests == 0) {
    std::cout << "No tests were found\n";
  }
  return failures.empty() && tests != 0 ? 0 : 1;
}

}  // namespace

void add_test(command_line& to) {
  const auto flags = std::make_shared<test_flags>();
  auto& command =
      to.add("test", "Run the unit tests of configs; a failure, or none, exits with 1",
             [flags, &to] { return test_all(to.with_config(flags->paths), *flags, to.options); });
  command.add_option("path", flags->paths, "Files, folders, patterns, or ./... for all below")
      ->default_str("./...");
  command.add_option("--log", flags->log_level, "Show what processors log, from this level up")
      ->type_name("LEVEL");
  command.add_option("--timeout", flags->timeout, "How long one test may take")
      ->type_name("DURATION")
      ->capture_default_str();
  command.footer("It also takes -r FILE, -e FILE and -s PATH=VALUE; see eddy --help.");
}

}  // namespace eddy::app
