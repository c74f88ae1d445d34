#include "bloblang/library.hpp"

#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "core/text.hpp"

namespace eddy::bloblang {
namespace {

// What Bento documents and eddy lacks. Someone who uses one has made no spelling mistake.
constexpr std::string_view unsupported_functions =
    "cache_add cache_delete cache_get cache_set cosine_similarity error_source_label "
    "error_source_path error_source_type fake file file_rel file_rel_json flow_id ksuid nanoid "
    "snowflake_id tracing_id tracing_span ulid";

constexpr std::string_view unsupported_methods =
    "bloblang compare_argon2 compare_bcrypt compress decompress decrypt_aes diff encrypt_aes "
    "filepath_join filepath_split format_msgpack format_timestamp format_timestamp_strftime "
    "format_timestamp_unix format_timestamp_unix_micro format_timestamp_unix_milli "
    "format_timestamp_unix_nano format_xml format_yaml geoip_anonymous_ip geoip_asn geoip_city "
    "geoip_connection_type geoip_country geoip_domain geoip_enterprise geoip_isp json_path "
    "json_schema parse_big_decimal parse_csv parse_duration parse_duration_iso8601 "
    "parse_form_url_encoded parse_jwt_es256 parse_jwt_es384 parse_jwt_es512 parse_jwt_hs256 "
    "parse_jwt_hs384 parse_jwt_hs512 parse_jwt_rs256 parse_jwt_rs384 parse_jwt_rs512 "
    "parse_msgpack parse_parquet parse_timestamp parse_timestamp_strptime parse_url parse_xml "
    "parse_yaml patch sign_jwt_es256 sign_jwt_es384 sign_jwt_es512 sign_jwt_hs256 sign_jwt_hs384 "
    "sign_jwt_hs512 sign_jwt_rs256 sign_jwt_rs384 sign_jwt_rs512 slug strip_html ts_add_iso8601 "
    "ts_format ts_parse ts_round ts_strftime ts_strptime ts_sub ts_sub_iso8601 ts_tz ts_unix "
    "ts_unix_micro ts_unix_milli ts_unix_nano unescape_html";

library assemble() {
  library all;
  add_all_topics(all);
  return all;
}

}  // namespace

const library& library::standard() {
  static const library all = assemble();
  return all;
}

const builtin* library::find(std::string_view name, bool method) const {
  const auto found = std::ranges::find_if(
      builtins_, [&](const builtin& one) { return one.name == name && one.is_method() == method; });
  return found == builtins_.end() ? nullptr : &*found;
}

std::string library::explain_missing(std::string_view name, bool method) const {
  const std::string_view role = method ? "method" : "function";
  const auto unsupported = split_list(method ? unsupported_methods : unsupported_functions, ' ');
  if (std::ranges::find(unsupported, name) != unsupported.end()) {
    return fmt::format("the {} `{}` is not supported by eddy", role, name);
  }
  const auto unknown = fmt::format("unknown {} `{}`", role, name);
  if (find(name, !method) != nullptr) {
    return method ? fmt::format("{}; it is a function, called as `{}()`", unknown, name)
                  : fmt::format("{}; it is a method, called as `value.{}()`", unknown, name);
  }
  std::vector<std::string_view> candidates;
  for (const auto& one : builtins_) {
    if (one.is_method() == method && !one.has(trait::unlisted)) candidates.push_back(one.name);
  }
  const auto meant = nearest(name, candidates);
  return meant ? fmt::format("{}; did you mean `{}`?", unknown, *meant) : unknown;
}

builtin& library::function(std::string_view name, std::string_view summary) {
  return pure_function(name, summary).is(trait::impure);
}

builtin& library::pure_function(std::string_view name, std::string_view summary) {
  return method(name, type::none, summary);
}

builtin& library::method(std::string_view name, type target, std::string_view summary) {
  return builtins_.emplace_back(builtin{name, topic_, summary, target});
}

void library::alias(std::string_view name) {
  auto other = builtins_.back();
  other.name = name;
  builtins_.push_back(std::move(other.is(trait::unlisted)));
}

}  // namespace eddy::bloblang
