#include "app/serve/pipeline_routes.hpp"

#include "app/admin/admin_access.hpp"
#include "app/admin/text_position.hpp"
#include "app/admin/worker.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/config/source_text.hpp"
#include "core/config/units.hpp"

namespace eddy::app {
namespace {

test_run_request read_test_run_request(const http_request& request, std::string body) {
  test_run_request asked{std::move(body), request.query("path").value_or("")};
  if (const auto written = request.query("timeout")) {
    asked.timeout = config::parse_duration(*written).value_or(duration{});
    if (asked.timeout <= duration{} || asked.timeout > max_test_timeout) {
      throw admin_error{admin_error::bad_request, "expected a timeout of up to 5m, as in 30s"};
    }
  }
  for (const auto& [name, text] : request.headers) {
    if (equal_ignoring_case(name, "X-Api-Key")) asked.headers.emplace_back(name, text);
    if (!equal_ignoring_case(name, test_header)) continue;
    const auto colon = text.find(':');
    if (colon == std::string_view::npos || !is_token(text.substr(0, colon))) {
      throw admin_error{admin_error::bad_request, "write a header as \"Name: value\""};
    }
    asked.headers.emplace_back(text.substr(0, colon), trim(text.substr(colon + 1)));
  }
  return asked;
}

const std::string& config_in(const admin_call& call) {
  if (call.body.size() <= config::max_config_bytes) return call.body;
  throw admin_error{admin_error::too_large,
                    "the config is larger than " + config::format_size(config::max_config_bytes)};
}

version_number version_in(std::string_view text) {
  if (const auto number = number_from<version_number>(text)) return *number;
  throw admin_error{admin_error::bad_request, "expected a version's number"};
}

value lint_hosted(const std::string& name, const std::string& text,
                  const process_settings& process) {
  const config::source_text source{text};
  std::vector<std::string_view> lines;
  for (auto rest = source.text(); !rest.empty(); take_front(rest, 1)) {
    lines.push_back(take_front(rest, rest.find('\n')));
  }
  const auto found = read_hosted(name, text, process);
  value::array problems;
  for (const auto& [level, where, path, message] : found.diagnostics) {
    const bool placed = where.line != 0 && where.origin.empty();
    const auto line = placed && where.line <= lines.size() ? lines[where.line - 1] : "";
    problems.emplace_back(
        value::object{{"severity", level == config::severity::error ? "error" : "warning"},
                      {"line", placed ? value{where.line} : value{}},
                      {"column", placed ? value{character_column(line, where.column)} : value{}},
                      {"path", path},
                      {"message", message}});
  }
  return value::object{{"valid", found.config.has_value()}, {"problems", std::move(problems)}};
}

}  // namespace

void add_pipeline_routes(admin_router& router, lifecycle& commands, const process_settings& process,
                         scheduler& control) {
  const auto add = [&](const char* method, const std::string& rest, const auto& handler) {
    router.add(method, admin_path + ("/{name}" + rest), [handler](const admin_call& call) {
      check_pipeline_name(call.param("name"));
      return handler(call.param("name"), call);
    });
  };
  const auto add_plain = [&](const char* method, const std::string& rest,
                             future<value> (lifecycle::*command)(std::string name)) {
    add(method, rest, [&commands, command](const std::string& name, const admin_call& /*call*/) {
      return (commands.*command)(name);
    });
  };

  router.add("GET", admin_path,
             [&commands](const admin_call& /*call*/) { return commands.list(); });
  add("PUT", "", [&commands](const std::string& name, const admin_call& call) {
    return commands.put(name, config_in(call));
  });
  add("POST", "/test", [&commands](const std::string& name, const admin_call& call) {
    return commands.test(name, read_test_run_request(call.request, call.body));
  });
  const auto linter = std::make_shared<admin_worker>(control);
  add("POST", "/lint", [linter, &process](const std::string& name, const admin_call& call) {
    return linter->run([&] { return lint_hosted(name, config_in(call), process); });
  });
  add("POST", "/publish", [&commands](const std::string& name, const admin_call& call) {
    return commands.publish(name, call.body.empty() ? "" : config_in(call));
  });
  add("POST", "/rollback", [&commands](const std::string& name, const admin_call& call) {
    const auto number = call.request.query("version");
    return commands.rollback(name, number ? std::optional{version_in(*number)} : std::nullopt);
  });
  add("GET", "/versions/{number}", [&commands](const std::string& name, const admin_call& call) {
    return commands.version(name, version_in(call.param("number")));
  });
  add("GET", "/runs", [&commands](const std::string& name, const admin_call& call) {
    return commands.runs(name, call.query("id"));
  });
  add("GET", "/runs/{id}", [&commands](const std::string& name, const admin_call& call) {
    return commands.run(name, call.param("id"));
  });
  add_plain("GET", "", &lifecycle::draft);
  add_plain("GET", "/versions", &lifecycle::versions);
  add_plain("DELETE", "", &lifecycle::remove);
  add_plain("POST", "/validate", &lifecycle::validate);
  add_plain("POST", "/restart", &lifecycle::restart);
  add_plain("GET", "/url", &lifecycle::urls);
  add_plain("GET", "/logs", &lifecycle::logs);
}

}  // namespace eddy::app
