#include "app/serve/pipeline_routes.hpp"

#include "app/admin/admin_access.hpp"
#include "core/base/text.hpp"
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

}  // namespace

void add_pipeline_routes(admin_router& router, lifecycle& commands) {
  const auto add = [&](const char* method, const std::string& rest, auto handler) {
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
    return commands.put(name, call.body);
  });
  add("POST", "/test", [&commands](const std::string& name, const admin_call& call) {
    return commands.test(name, read_test_run_request(call.request, call.body));
  });
  add_plain("DELETE", "", &lifecycle::remove);
  add_plain("POST", "/validate", &lifecycle::validate);
  add_plain("POST", "/publish", &lifecycle::publish);
  add_plain("POST", "/rollback", &lifecycle::rollback);
  add_plain("POST", "/restart", &lifecycle::restart);
  add_plain("GET", "/url", &lifecycle::urls);
  add_plain("GET", "/logs", &lifecycle::logs);
}

}  // namespace eddy::app
