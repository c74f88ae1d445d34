#include "plugins/lib/archive/record.hpp"

#include "bloblang/time/layout.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/percent.hpp"
#include "core/http/grpc.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/tap/record.hpp"

namespace eddy::archive {
namespace {

unsigned small_number(const value& number) {
  const auto given = number.to_double().value_or(0);
  return given > 0 && given < 1000 ? static_cast<unsigned>(given) : 0;
}

}  // namespace

std::optional<std::int64_t> parse_time(std::string_view text) {
  static const bloblang::time_layout layout{bloblang::time_layout::rfc3339};
  const auto moment = layout.parse(text);
  if (!moment) return std::nullopt;
  return (moment->seconds * 1000) + (moment->nanoseconds / 1'000'000);
}

std::string_view side::header(std::string_view name) const {
  for (const auto& field : (*this)["headers"].members()) {
    if (equal_ignoring_case(field.key(), name)) return field.content.text();
  }
  return {};
}

header_block side::headers() const {
  header_block all;
  for (const auto& field : (*this)["headers"].members()) {
    if (field.content.is_string()) {
      all.add(field.key(), field.content.text());
    } else if (!field.content.is_null()) {
      all.add(field.key(), to_text(field.content));
    }
  }
  return all;
}

bool side::body_is_whole() const {
  return !(*this)["body"].is_null() && (*this)["body_truncated"] != value{true};
}

std::optional<std::string> side::body() const {
  const auto& content = (*this)["body"];
  if (content.is_string() && content.text().empty()) return std::string{};
  if (body_is_base64()) return base64_decode(content.text());
  return content.is_null() ? std::string{} : to_text(content);
}

record::record(value document)
    : document_{std::move(document)},
      request_{(*this)["request"]},
      response_{(*this)["response"]},
      id_{&(*this)["id"]},
      method_{&request_["method"]} {}

result<record> record::of(value document) {
  record made{std::move(document)};
  const auto time = parse_time(made["time"].text());
  if (!time || !made.id_->is_string() || !made.method_->is_string()) {
    return fail(fault::invalid, "it is not a record: it needs an id, a time and a request");
  }
  if (made["version"].to_double().value_or(1) > tap::record_version) {
    return fail(fault::invalid, "a later version of eddy wrote it");
  }
  made.time_ = *time;
  return made;
}

result<record> record::parse(std::string_view line) {
  return json::parse(line, json::depth_ceiling).and_then(&record::of);
}

std::string record::target() const {
  const auto sent = request();
  if (const auto& whole = sent["target"]; whole.is_string()) return std::string{whole.text()};
  // Version 1 has only the decoded path.
  const auto query = sent["query"].text();
  return concatenate({percent_encode(path(), "/!$&'()*+,;=:@"), query.empty() ? "" : "?", query});
}

unsigned record::status() const { return small_number(response()["status"]); }

unsigned record::effective_status() const {
  const auto& code = response()["grpc_status"];
  if (status() != 200 || !code.is_number()) return status();
  return grpc::http_status_for(static_cast<grpc::code>(std::min(small_number(code), 16U)));
}

std::vector<std::string> record::redacted_in(std::string_view place) const {
  std::vector<std::string> found;
  for (const auto& item : (*this)["redacted"].items()) {
    const auto name = item.text();
    if (name.starts_with(place) && (name.size() == place.size() || name[place.size()] == '.')) {
      found.emplace_back(name);
    }
  }
  return found;
}

}  // namespace eddy::archive
