#include "app/archive/source.hpp"
#include "app/command_line.hpp"
#include "app/run/run.hpp"
#include "core/value/json.hpp"
#include "net/http/url.hpp"

namespace eddy::app {
namespace {

struct proxy_options {
  std::string listen;
  std::string to;
  std::string archive;
};

/// A flag's value is text, and not a variable or an interpolation.
std::string check_plain(const std::string& text) {
  return text.find("${") == std::string::npos ? "" : "must not contain ${";
}

value archive_output(const std::string& place) {
  const auto url = kafka_url::parse(place);
  if (!url) return value::object{{"file_archive", value::object{{"directory", place}}}};
  const value kafka{
      value::object{{"addresses", value::array{value{url->brokers}}}, {"topic", url->topic}}};
  return value::object{{"spool", value::object{{"output", value::object{{"kafka", kafka}}}}}};
}

std::string config_for(const proxy_options& flags) {
  value route{value::object{{"proxy", flags.to}}};
  if (!flags.archive.empty()) route.set("archive", archive_output(flags.archive));
  return json::write(
      value::object{{"http", value::object{{"enabled", false}}},
                    {"listeners", value::array{value::object{{"address", flags.listen}}}},
                    {"routes", value::array(1, route)}});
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
  command
      .add_option("--archive", flags->archive,
                  "Record each exchange in a folder, or in kafka://HOST:PORT/TOPIC")
      ->type_name("PLACE")
      ->check(check_plain)
      ->check([](const std::string& text) {
        const bool other_url = text.find(":/") != std::string::npos && !kafka_url::parse(text);
        return text.empty() || other_url ? "expected a folder or kafka://HOST:PORT/TOPIC" : "";
      });
  to.add_admin_flag(command);
  command.footer("It also takes -s, as in -s metrics.address=127.0.0.1:9090, and --threads.");
}

}  // namespace eddy::app
