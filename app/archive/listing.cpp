#include "app/archive/listing.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include "app/archive/terminal.hpp"
#include "core/value/json.hpp"
#include "net/http1/http_parser.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t any_width = std::size_t{1} << 20U;

std::string row(std::string_view time, std::string_view id, std::string_view status,
                std::string_view duration, std::string_view request) {
  return fmt::format("{:<24}  {:<32}  {:>6}  {:>8}  {}\n", time, id, status, duration, request);
}

std::string describe_fields(const value& fields) {
  std::string text;
  for (const auto& field : fields.members()) {
    text += one_line(fmt::format("{}: {}", field.key(), to_text(field.content)), any_width) + '\n';
  }
  return text;
}

std::string describe_side(std::string_view first_line, const archive::side& fields) {
  auto text =
      fmt::format("\n{}\n{}", one_line(first_line, any_width), describe_fields(fields["headers"]));
  if (const auto& body = fields["body"]; !body.is_null() && body != "") {
    text += '\n' + harmless(boost::replace_all_copy(to_text(body), "\r\n", "\n"));
    if (!text.ends_with('\n')) text += '\n';
  }
  if (fields.body_is_base64()) text += "(the body is shown in base64)\n";
  if (!fields.body_is_whole()) {
    text += fmt::format("(not the whole body, which had {:.0f} bytes)\n",
                        fields["body_size"].to_double().value_or(0));
  }
  if (const auto trailers = describe_fields(fields["trailers"]); !trailers.empty())
    text += '\n' + trailers;
  return text;
}

}  // namespace

std::string table_heading() { return row("TIME", "ID", "STATUS", "DURATION", "REQUEST"); }

std::string table_row(const archive::record& one) {
  const auto moment =
      std::chrono::floor<std::chrono::seconds>(std::chrono::milliseconds{one.time()});
  const auto time = fmt::format("{:%FT%T}.{:03}Z", fmt::gmtime(moment.count()),
                                one.time() - (moment.count() * 1000));
  auto request = one_line(fmt::format("{} {}", one.method(), one.target()), 120);
  if (one["error"].is_string()) request += "  (" + one_line(one["error"].text(), 80) + ')';
  const auto& grpc_status = one.response()["grpc_status"];
  const auto status = grpc_status.is_number() ? "gRPC " + to_text(grpc_status)
                      : one.status() != 0     ? std::to_string(one.status())
                                              : "none";
  return row(time, one_line(one.id(), 64), status, format_milliseconds(one.duration_ms()), request);
}

std::string describe_record(const archive::record& one) {
  std::string text;
  const auto add = [&](std::string_view name, std::string_view content) {
    if (!content.empty()) text += fmt::format("{:<10}{}\n", name, one_line(content, any_width));
  };
  std::vector<std::string_view> hidden;
  for (const auto& name : one["redacted"].items()) hidden.push_back(name.text());
  add("ID", one.id());
  add("Time", one["time"].text());
  add("Duration", format_milliseconds(one.duration_ms()));
  add("Client", one["client_ip"].text());
  add("Error", one["error"].text());
  add("Hidden", fmt::to_string(fmt::join(hidden, ", ")));
  const auto protocol = one.request()["protocol"].text();
  text += describe_side(
      fmt::format("{} {}{}{}", one.method(), one.target(), protocol.empty() ? "" : " ", protocol),
      one.request());
  if (one.status() == 0) return text + "\n(no response)\n";
  return text + describe_side(fmt::format("{} {}", one.status(), net::reason_phrase(one.status())),
                              one.response());
}

std::string json_line(const archive::record& one) {
  return harmless(json::write(one.document())) + '\n';
}

}  // namespace eddy::app
