#include "plugins/lib/callers/recorded_request.hpp"

#include <set>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::callers {
namespace {

constexpr std::string_view path_key = "http_server_request_path";

/// Whether the pipeline has neither removed nor replaced what the caller sent under `key`.
bool is_unchanged(const metadata& keys, std::string_view key) {
  if (!keys.edited()) return true;
  const auto* entry = keys.entry(key);
  return entry != nullptr && entry->source != meta_source::pipeline;
}

bool keeps_builtin(const metadata& keys, std::string_view key) {
  return !keys.policy().credentials.listed(key) && is_unchanged(keys, key);
}

std::string decoded_or_raw(std::string_view text) {
  return query_decode(text).value_or(std::string{text});
}

/// As `is_unchanged`. A mapping that only gives the parameter a default or a type has not changed
/// it.
bool parameter_is_unchanged(const metadata& keys, std::string_view name, std::string_view content) {
  if (is_unchanged(keys, name)) return true;
  const auto* now = keys.find(name);
  return now != nullptr && to_text(*now) == content;
}

/// Returns the target's query, with only the pairs for which `keeps(name, value)` is true.
template <class Predicate>
std::string query_of(std::string_view target, Predicate keeps) {
  std::string kept;
  const auto mark = target.find('?');
  if (mark == std::string_view::npos) return kept;
  for (const auto pair : split_list(target.substr(mark + 1), '&')) {
    // Some servers take a semicolon for a separator, so any piece may name a credential.
    const bool wanted = std::ranges::all_of(split_list(pair, ';'), [&](std::string_view piece) {
      const auto name = take_front(piece, piece.find('='));
      take_front(piece, 1);
      return keeps(decoded_or_raw(name), decoded_or_raw(piece));
    });
    if (wanted) kept.append(kept.empty() ? "?" : "&").append(pair);
  }
  return kept;
}

/// Returns `text` with `change` applied to each piece between separators.
template <class Function>
std::string change_pieces(std::string_view text, char separator, Function change) {
  std::string changed = change(take_front(text, text.find(separator)));
  while (!take_front(text, 1).empty()) {
    changed += separator + change(take_front(text, text.find(separator)));
  }
  return changed;
}

/// Masks each segment that contains `secret`, or part of a `secret` that spans several segments.
std::string mask_segments(std::string_view raw_path, std::string_view secret) {
  const auto pieces = split_list(secret, '/');
  const std::set<std::string_view> inner{pieces.begin(), pieces.end()};
  return change_pieces(raw_path, '/', [&](std::string_view segment) {
    const auto plain = percent_decode(segment).value_or(std::string{segment});
    const auto holds = [&](std::string_view piece) {
      return find_text(plain, piece) != std::string::npos;
    };
    const bool masked = !pieces.empty() && (holds(pieces.front()) || holds(pieces.back()) ||
                                            inner.contains(plain.substr(0, plain.find(';'))));
    return std::string{masked ? redaction::mask_text : segment};
  });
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

/// Sets the path and its parameters.
void record_path(const metadata& keys, bool keep_target, http_request& kept) {
  const auto& sent = *keys.origin()->request;
  kept.path = sent.path;
  for (const auto& [name, content] : sent.path_params) {
    if (!keys.policy().credentials.contains(name) &&
        (keep_target || parameter_is_unchanged(keys, name, content))) {
      kept.path_params.emplace_back(name, content);
    } else {
      blank_out(kept.path, content);
    }
  }
  if (!keep_target && !keeps_builtin(keys, path_key)) kept.path = "/";
}

std::string recorded_query(const metadata& keys, bool keep_target) {
  return query_of(keys.origin()->request->target, [&](const auto& name, const auto& content) {
    return !keys.policy().credentials.found_in(name, content) &&
           (keep_target || parameter_is_unchanged(keys, name, content));
  });
}

}  // namespace

bool spelled_as_header(std::string_view key) {
  return key.find('-') != std::string_view::npos ||
         (!key.empty() && key.front() >= 'A' && key.front() <= 'Z');
}

bool header_stands(const metadata& keys, std::string_view name) {
  return !keys.edited() || equal_ignoring_case(name, "Host") ||
         is_unchanged(keys, canonical_header_name(name));
}

std::string_view recorded_address(const metadata& keys) {
  const auto& sent = keys.origin()->request;
  return sent && keeps_builtin(keys, "http_server_remote_ip") ? sent->remote_ip
                                                              : std::string_view{};
}

std::optional<http_request> recorded_request(const message& one, bool keep_target) {
  const auto& keys = one.meta;
  if (keys.origin() == nullptr || !keys.origin()->request) return std::nullopt;
  const auto& sent = *keys.origin()->request;

  http_request kept{.method = sent.method,
                    .remote_ip = std::string{recorded_address(keys)},
                    .http_1_0 = sent.http_1_0};
  if (sent.tls) kept.tls = std::make_shared<const tls_info>();
  for (const auto& field : sent.headers) {
    if (header_stands(keys, field.name) &&
        !keys.policy().credentials.found_in(field.name, field.value)) {
      kept.headers.add_trusted(field.name, field.value);
    }
  }
  record_path(keys, keep_target, kept);
  kept.target = kept.path == sent.path ? sent.target.substr(0, sent.target.find('?'))
                                       : escaped_path(kept.path);
  kept.target += recorded_query(keys, keep_target);
  return kept;
}

archived_target recorded_target(const message& one) {
  const auto& keys = one.meta;
  const auto& sent = keys.origin()->request;
  if (!sent) return {};
  http_request kept;
  record_path(keys, false, kept);
  archived_target made{std::move(kept.path), recorded_query(keys, false)};

  std::string_view rest = sent->target;
  made.as_sent = take_front(rest, rest.find('?'));
  for (const auto& parameter : sent->path_params) {
    if (std::ranges::find(kept.path_params, parameter) != kept.path_params.end()) continue;
    made.as_sent = mask_segments(made.as_sent, parameter.second);
    made.masked.push_back(parameter.first);
  }
  if (!keeps_builtin(keys, path_key)) {
    made.as_sent = concatenate({"/", redaction::mask_text});
    made.masked.emplace_back();
  }
  made.as_sent += take_front(rest, 1);
  made.as_sent += change_pieces(rest, '&', [&](std::string_view pair) {
    const auto equals = pair.find('=');
    if (!keys.edited() || equals == std::string_view::npos) return std::string{pair};
    auto name = decoded_or_raw(pair.substr(0, equals));
    if (parameter_is_unchanged(keys, name, decoded_or_raw(pair.substr(equals + 1)))) {
      return std::string{pair};
    }
    made.masked.push_back(std::move(name));
    return concatenate({pair.substr(0, equals + 1), redaction::mask_text});
  });
  return made;
}

}  // namespace eddy::callers
