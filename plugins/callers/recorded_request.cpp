#include "plugins/callers/recorded_request.hpp"

#include "core/percent.hpp"
#include "core/text.hpp"

namespace eddy::callers {
namespace {

/// Whether the pipeline has left alone what the caller sent under `key`.
bool stands(const metadata& keys, std::string_view key) {
  if (!keys.edited()) return true;
  const auto* entry = keys.entry(key);
  return entry != nullptr && entry->source != meta_source::pipeline;
}

template <class Predicate>
std::string query_of(std::string_view target, Predicate keeps) {
  std::string kept;
  const auto mark = target.find('?');
  if (mark == std::string_view::npos) return kept;
  for (const auto pair : split_list(target.substr(mark + 1), '&')) {
    // Some servers take a semicolon for a separator, so any piece may name a credential.
    const bool wanted = std::ranges::all_of(split_list(pair, ';'), [&](std::string_view piece) {
      const auto name = piece.substr(0, piece.find('='));
      const auto content = piece.substr(name.size());
      return keeps(query_decode(name).value_or(std::string{name}),
                   query_decode(content).value_or(""));
    });
    if (wanted) kept.append(kept.empty() ? "?" : "&").append(pair);
  }
  return kept;
}

void blank_out(std::string& path, const std::string& secret) {
  for (auto at = path.find(secret); !secret.empty() && at != std::string::npos;
       at = path.find(secret, at + 1)) {
    path.replace(at, secret.size(), "-");
  }
}

std::string escaped_path(std::string_view path) {
  std::string raw;
  for (const auto segment : split_list(path, '/')) raw += '/' + percent_encode(segment);
  return raw.empty() || path.ends_with('/') ? raw + '/' : raw;
}

}  // namespace

bool spelled_as_header(std::string_view key) {
  return key.find('-') != std::string_view::npos ||
         (!key.empty() && key.front() >= 'A' && key.front() <= 'Z');
}

bool may_record(const header& field, const credential_names& credentials) {
  return !credentials.contains(field.name) && !credentials.appear_in_query(field.value);
}

std::optional<http_request> recorded_request(const message& one, bool keep_target) {
  const auto& keys = one.meta;
  if (keys.origin() == nullptr || !keys.origin()->request) return std::nullopt;
  const auto& sent = *keys.origin()->request;
  const auto& credentials = keys.rules().credentials;
  const auto keeps_builtin = [&](std::string_view key) {
    return !credentials.listed(key) && stands(keys, key);
  };

  http_request kept{.method = sent.method, .path = sent.path, .http_1_0 = sent.http_1_0};
  if (keeps_builtin("http_server_remote_ip")) kept.remote_ip = sent.remote_ip;
  if (sent.tls) kept.tls = std::make_shared<const tls_facts>();
  for (const auto& field : sent.headers) {
    const bool untouched = !keys.edited() || equal_ignoring_case(field.name, "Host") ||
                           stands(keys, canonical_header_name(field.name));
    if (untouched && may_record(field, credentials))
      kept.headers.add_trusted(field.name, field.value);
  }
  for (const auto& [name, content] : sent.path_params) {
    if (!credentials.contains(name) && (keep_target || stands(keys, name))) {
      kept.path_params.emplace_back(name, content);
    } else {
      blank_out(kept.path, content);
    }
  }
  if (!keep_target && !keeps_builtin("http_server_request_path")) kept.path = "/";
  kept.target = kept.path == sent.path ? sent.target.substr(0, sent.target.find('?'))
                                       : escaped_path(kept.path);
  kept.target += query_of(sent.target, [&](const std::string& name, const std::string& content) {
    return may_record({name, content}, credentials) && (keep_target || stands(keys, name));
  });
  return kept;
}

}  // namespace eddy::callers
