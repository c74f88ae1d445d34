#include <cstdio>

#include <fmt/core.h>

#include "app/admin/admin_access.hpp"
#include "app/admin/admin_client.hpp"
#include "app/archive/terminal.hpp"
#include "app/command_line.hpp"
#include "app/live/printing.hpp"
#include "app/mapping_flag.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

struct trace_command {
  std::string admin = default_admin_address;
  std::string match;
  std::size_t count = SIZE_MAX;
  bool as_json = false;

  void run(const std::filesystem::path& data_dir) const {
    if (!match.empty()) compile_or_explain(match, "--match", /*sandboxed=*/true);
    std::string cursor;
    bool warned_of_match = false;
    for (auto left = count; left != 0;) {
      const auto reply = poll(data_dir, cursor, left);
      const auto member = [&](std::string_view key) {
        const auto* found = reply.find(key);
        return found != nullptr ? *found : value{};
      };
      if (cursor.empty()) note("waiting for requests");
      if (member("expired") == true) note("requests may have been missed since the last one");
      cursor = to_text(member("cursor"));
      if (const auto dropped = member("dropped"); dropped != 0) {
        note(fmt::format("skipped {} requests, so this is a sample", to_text(dropped)));
      }
      if (const auto cause = member("match_error");
          cause.is_string() && !std::exchange(warned_of_match, true)) {
        note(fmt::format("requests on which --match fails are left out: {}", cause.text()));
      }
      const auto requests = member("requests");
      for (const auto& record : requests.items()) {
        print_now((as_json ? harmless(json::write(record)) : describe_live_request(record)) + '\n');
        if (--left == 0) break;
      }
    }
  }

 private:
  value poll(const std::filesystem::path& data_dir, const std::string& cursor,
             std::size_t most) const {
    constexpr std::size_t largest_reply = 200;
    auto reply =
        call_admin(admin, data_dir,
                   {"GET", fmt::format("/v1/requests/live?after={}&match={}&limit={}&wait=2s",
                                       percent_encode(cursor), percent_encode(match),
                                       std::min(most, largest_reply))});
    if (const auto* detail = reply.find("detail")) {
      throw std::runtime_error{harmless(to_text(*detail))};
    }
    return reply;
  }

  static void note(std::string_view text) { fmt::print(stderr, "{}\n", one_line(text, 400)); }
};

}  // namespace

void add_trace(command_line& to) {
  const auto given = std::make_shared<trace_command>();
  auto& command = to.add("trace", "Print the live requests of a running eddy", [given, &to] {
    given->run(to.options.data_dir);
    return 0;
  });
  command.add_option("--admin", given->admin, "The admin address of eddy run or eddy serve")
      ->envname("EDDY_ADMIN")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  // An unset shell variable must not choose every request.
  command.add_option("--match", given->match, "Only requests for which this Bloblang is true")
      ->type_name("QUERY")
      ->check([](const std::string& text) { return text.empty() ? "is empty" : ""; });
  command.add_option("-n,--count", given->count, "Stop after this many requests")
      ->type_name("COUNT")
      ->check(CLI::Range(1, 1'000'000'000).description(""));
  command.add_flag("--json", given->as_json, "Print each request as a line of JSON");
  command.footer("The admin token is read from --data-dir DIR, or EDDY_DATA_DIR.");
}

}  // namespace eddy::app
