#include "plugins/lib/compare/reply.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <xxhash.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/compare/field_name.hpp"

namespace eddy::compare {
namespace {

std::string with_replacements(std::string_view text, const named_values& replaced) {
  std::string changed{text};
  for (const auto& [from, to] : replaced) boost::replace_all(changed, from, to);
  return changed;
}

value lines_of(std::string_view text, bool is_markup) {
  value::array lines;
  while (!text.empty()) {
    auto end = text.find_first_of(is_markup ? "\n<" : "\n", text.starts_with('<') ? 1 : 0);
    while (end != std::string_view::npos && text.substr(end).starts_with("</")) {
      end = text.find_first_of("\n<", end + 1);
    }
    lines.emplace_back(take_front(text, end));
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  return lines;
}

bool is_markup(std::string_view type) {
  const auto plain = ascii_lower(type);
  return plain.find("html") != std::string::npos || plain.find("xml") != std::string::npos;
}

/// Servers differ in the letter case and spacing of a media type, which mean nothing.
std::string normal_media_type(std::string_view type) {
  auto plain = ascii_lower(type.substr(0, type.find("boundary=")));
  std::erase(plain, ' ');
  return plain;
}

}  // namespace

bool is_endless(unsigned status, std::string_view content_type) {
  constexpr std::string_view events = "text/event-stream";
  return status == 101 || equal_ignoring_case(content_type.substr(0, events.size()), events);
}

reply reply::of(const archive::record& source, const std::vector<std::string>& headers,
                const named_values& replaced) {
  reply made{.duration_ms = source.duration_ms(), .responded = source.status() != 0};
  if (!made.responded) {
    made.status = "no response";
    made.document = value::object{{"error", source["error"]}};
    return made;
  }
  const auto response = source.response();
  made.status = std::to_string(source.status());
  if (const auto& code = response["grpc_status"]; !code.is_null()) {
    made.status += " gRPC " + to_text(code);
  }
  constexpr std::string_view place = "response";
  for (const std::string_view name : source.redacted_in(place)) {
    made.hidden.insert(normal_path(name.substr(place.size())));
  }
  made.may_be_masked = !made.hidden.empty() || source["version"].is_null();

  value chosen{value::object{}};
  for (const auto& name : headers) {
    const auto content = response.header(name);
    if (content.empty()) continue;
    chosen.set(name, name == "Content-Type" ? normal_media_type(content)
                                            : with_replacements(content, replaced));
  }
  value body;
  // A record that was cut down to its outline has no body to compare.
  const bool left_out = !source.redacted_in("response.body").empty() && response["body"] == "";
  if (response.body_is_whole() && !left_out &&
      !is_endless(source.status(), response.header("Content-Type"))) {
    const auto text = with_replacements(to_text(response["body"]), replaced);
    auto parsed = response.body_is_base64() ? fail({}) : json::parse(text, json::depth_ceiling);
    made.body_form = parsed ? form::json : form::text;
    body = parsed ? std::move(*parsed) : lines_of(text, is_markup(response.header("Content-Type")));
  }
  made.document = value::object{
      {"body", std::move(body)}, {"headers", std::move(chosen)}, {"status", source.status()}};
  return made;
}

void reply::set_digest_of(std::string_view body) {
  document.set("body",
               fmt::format("(malformed; digest {:016x})", XXH3_64bits(body.data(), body.size())));
  body_form = form::digest;
}

}  // namespace eddy::compare
