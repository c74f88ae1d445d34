#include "plugins/lib/compare/reply.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <xxhash.h>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/redaction/redactor.hpp"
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
  const bool ends_with_break = text.ends_with('\n');
  while (!text.empty()) {
    auto end = text.find_first_of(is_markup ? "\n<" : "\n", text.starts_with('<') ? 1 : 0);
    while (end != std::string_view::npos && text.substr(end).starts_with("</")) {
      end = text.find_first_of("\n<", end + 1);
    }
    lines.emplace_back(take_front(text, end));
    if (text.starts_with('\n')) text.remove_prefix(1);
  }
  if (ends_with_break) lines.emplace_back("");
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

/// Masks a request's secrets in its response, and notes the fields that had one.
struct echo_masker {
  const redaction::known_secrets* secrets;
  std::set<std::string>* names;

  std::string text(std::string content, std::string_view field) const {
    auto masked = secrets->masked(content, redaction::mask_text);
    if (masked) names->insert(last_step(field));
    return std::move(masked).value_or(std::move(content));
  }

  std::string base64(std::string content) const {
    if (secrets->empty()) return content;
    const auto masked = secrets->masked(base64_decode(content).value_or(""), redaction::mask_text);
    return masked ? base64_encode(*masked) : std::move(content);
  }

  value document(const value& content, const std::string& field) const {
    if (content.is_array()) {
      value::array items;
      for (const auto& item : content.items()) items.push_back(document(item, field));
      return items;
    }
    if (content.is_object()) {
      value::object members;
      for (const auto& member : content.members()) {
        const auto key = text(std::string{member.key()}, "");
        members.emplace_back(key, document(member.content, concatenate({field, ".", key})));
      }
      return members;
    }
    const auto plain = to_text(content);
    const auto masked = text(plain, field);
    return masked == plain ? content : value{masked};
  }
};

}  // namespace

redaction::known_secrets secrets_in(const header_block& headers, std::string_view target,
                                    const credential_names& names) {
  // Many cookies hold a short word, such as `true`, whose changes must still show.
  constexpr std::size_t shortest = 6;
  redaction::known_secrets secrets{shortest};
  for (const auto& [name, content] : headers) secrets.add_header(name, content, names);
  secrets.add_query(target, names);
  return secrets;
}

bool is_endless(unsigned status, std::string_view content_type) {
  constexpr std::string_view events = "text/event-stream";
  return status == 101 || equal_ignoring_case(content_type.substr(0, events.size()), events);
}

reply reply::of(const archive::record& source, const std::vector<std::string>& headers,
                const redaction::known_secrets& secrets, const named_values& replaced) {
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
  for (const auto& path : made.hidden) {
    for (const auto step : split_list(path, '.')) made.masked_names.insert(last_step(step));
  }
  constexpr std::size_t most_listed = 100;
  made.has_unlisted_masks =
      source["version"].is_null() || source.redacted_in(place).size() >= most_listed;

  const echo_masker without_echoes{&secrets, &made.echoing_names};
  value chosen{value::object{}};
  for (const auto& name : headers) {
    const auto content = without_echoes.text(std::string{response.header(name)}, name);
    if (content.empty()) continue;
    chosen.set(name, name == "Content-Type" ? normal_media_type(content)
                                            : with_replacements(content, replaced));
  }
  value body;
  // A record that was cut down to its outline has no body to compare.
  const bool left_out = !source.redacted_in("response.body").empty() && response["body"] == "";
  if (response.body_is_whole() && !left_out &&
      !is_endless(source.status(), response.header("Content-Type"))) {
    auto text = with_replacements(to_text(response["body"]), replaced);
    auto parsed = response.body_is_base64() ? fail({}) : json::parse(text, json::depth_ceiling);
    made.body_form = parsed ? form::json : form::text;
    if (parsed) {
      body = secrets.empty() ? std::move(*parsed) : without_echoes.document(*parsed, "body");
    } else {
      text = response.body_is_base64() ? without_echoes.base64(std::move(text))
                                       : without_echoes.text(std::move(text), "body");
      body = lines_of(text, is_markup(response.header("Content-Type")));
    }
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
