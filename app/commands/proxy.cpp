#include "app/command_line.hpp"
#include "app/run/run.hpp"
#include "core/value/json.hpp"
#include "net/http/url.hpp"

namespace eddy::app {
namespace {

struct proxy_options {
  std::string listen;
  std::string to;
};

/// A flag's value is text, and not a variable or an interpolation.
std::string check_plain(const std::string& text) {
  return text.find("${") == std::string::npos ? "" : "must not contain ${";
}

std::string config_for(const proxy_options& flags) {
  return json::write(
      value::object{{"http", value::object{{"enabled", false}}},
                    {"listeners", value::array{value::object{{"address", flags.listen}}}},
                    {"routes", value::array{value::object{{"proxy", flags.to}}}}});
}

}  // namespace

void add_proxy(command_line& to) {
  const auto flags = std::make_shared<proxy_options>();
  auto& command =
      to.add("proxy", "Forward every request to one service, with no config", [&to, flags] {
        to.options.config_path = "proxy";
        to.options.config_text = config_for(*flags);
        return run(to.options);
      });
  command.add_option("--listen", flags->listen, "host:port, or unix:PATH")
      ->type_name("ADDRESS")
      ->required()
      ->check(check_plain)
      ->check([](const std::string& text) {
        return net::unix_path(text) || net::parse_host_port(text)
                   ? ""
                   : "expected host:port, as in 127.0.0.1:8080";
      });
  command.add_option("--to", flags->to, "The service's URL, or unix:PATH")
      ->type_name("URL")
      ->required()
      ->check(check_plain)
      ->check([](const std::string& text) {
        const auto url = net::parse_url(text);
        return url || net::unix_path(text) ? std::string{} : url.error().summary;
      });
  command.footer("It also takes -s, as in -s metrics.address=127.0.0.1:9090, and --threads.");
}

}  // namespace eddy::app
