#include "app/archive/terminal.hpp"
#include "app/command_line.hpp"
#include "app/replay/report.hpp"
#include "store/durable_file.hpp"

namespace eddy::app {
namespace {

enum replay_status : std::uint8_t { same, different, trouble };

struct replay_command : replay_flags {
  std::string report;
};

void write_report(const std::string& path, std::string_view page) {
  if (path.empty()) return;
  // It quotes archived responses, so it is as private as they are.
  using std::filesystem::perms;
  if (std::filesystem::is_regular_file(path))
    std::filesystem::permissions(path, perms::owner_read | perms::owner_write);
  const auto written = store::durable_file{path, true}.replace({&page, 1});
  if (!written) throw std::runtime_error{"--report: " + written.error().summary};
}

int run_replay(const replay_command& flags, const run_options& options) {
  // This finds a bad path before the run, and leaves no earlier verdict behind if the run fails.
  write_report(flags.report, "The replay has not finished.\n");
  const auto done = replay(flags, options);
  write_report(flags.report, html_report(done));
  print_now(text_report(done));
  if (!done.trouble.empty()) return trouble;
  return done.comparison && done.comparison->regressions() != 0 ? different : same;
}

CLI::Option* add_list(CLI::App& command, const std::string& name, std::vector<std::string>& list,
                      const std::string& type, const std::string& summary) {
  return command.add_option(name, list, summary)->type_name(type)->allow_extra_args(false);
}

void add_sending_flags(CLI::App& command, replay_command& flags) {
  auto& requests = flags.requests;
  command.add_option("--to", flags.to, "The service to try")->type_name("URL")->required();
  add_list(command, "--methods", requests.methods, "LIST",
           "The methods to send; the default is GET,HEAD")
      ->delimiter(',');
  add_list(command, "-H,--header", requests.headers, "'NAME: VALUE'",
           "Set a header, or with no value remove it");
  command.add_option("--mapping", requests.mapping, "Change each record with this Bloblang first")
      ->type_name("MAPPING");
  command.add_flag("--incomplete", requests.incomplete,
                   "Also send requests that are masked or cut");
  command.add_option("--concurrency", flags.concurrency, "The most requests in flight")
      ->check(CLI::Range(1, 10'000));
  command.add_option("--rate", flags.rate, "The most requests a second")
      ->check(CLI::Range(0.001, 1e9));
  command.add_option("--speed", flags.speed, "Keep the recorded pace, times this")
      ->check(CLI::Range(0.001, 1e9));
  command.add_option("--timeout", flags.timeout, "How long a response may take")
      ->type_name("DURATION")
      ->capture_default_str();
  command
      .add_option("--ca-file", flags.ca_file, "Trust these certificates in place of the system's")
      ->type_name("FILE");
  command.add_flag("--insecure", flags.insecure, "Accept any certificate");
}

void add_comparing_flags(CLI::App& command, replay_command& flags) {
  auto* no_compare = command.add_flag("--no-compare", flags.no_compare, "Only send the requests");
  for (auto* option :
       {command.add_option("--baseline", flags.baseline, "The current version, to compare with")
            ->type_name("URL"),
        add_list(command, "--compare-header", flags.compared_headers, "NAME",
                 "Also compare this header")
            ->delimiter(','),
        add_list(command, "--ignore", flags.ignored, "PATH",
                 "Leave out a field, as in items[].updated"),
        add_list(command, "--redact", flags.redacted, "PATH", "Mask a field of the live responses"),
        command.add_flag("--ignore-order", flags.ignore_order,
                         "Take the order of every array for noise"),
        add_list(command, "--endpoint", flags.endpoints, "PATTERN",
                 "Group paths, as in '/users/{name}'")}) {
    option->excludes(no_compare);
  }
  command.add_option("--report", flags.report, "Write the result to this HTML file")
      ->type_name("FILE");
}

}  // namespace

void add_replay(command_line& to) {
  const auto flags = std::make_shared<replay_command>();
  auto& command = to.add("replay", "Send archived requests again, and compare the responses",
                         [&to, flags] { return run_replay(*flags, to.options); });
  to.set_failure_status(command, trouble);
  flags->records.add_to(command);
  add_sending_flags(command, *flags);
  add_comparing_flags(command, *flags);
  command.footer(command.get_footer() +
                 "\nThe exit status is 0 for the same, 1 for different and 2 for trouble.");
}

}  // namespace eddy::app
