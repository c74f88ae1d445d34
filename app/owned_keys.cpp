#include "app/owned_keys.hpp"

#include <algorithm>
#include <array>

#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/text.hpp"
#include "plugins/http/client_settings.hpp"

namespace eddy::app {
namespace {

using plugin::flow_node;

struct component_keys {
  std::string_view type;
  /// With spaces between them.
  std::string_view keys;
};

/// What components set, apart from the keys that are reserved in every config.
constexpr std::array<component_keys, 7> keys_of_components{{
    {"file", "path mod_time mod_time_unix"},
    {"file", "archive_filename csv_row row_number row_empty row_parse_error row_text"},
    {"stdin", "archive_filename csv_row row_number row_empty row_parse_error row_text"},
    {"poll", "cursor"},
    {"file_put", "file_put_name file_put_path"},
    {"retry", "retry_count backoff_duration"},
    {"unarchive", "archive_filename archive_key"},
}};

/// Whether a header describes the caller or its body. A config that sets one for an upstream makes
/// no claim that a caller could forge.
bool is_callers_own(std::string_view header) {
  return header.starts_with("Content-") || header.starts_with("Accept") ||
         header == "Authorization" || header == "Cookie" || header == "User-Agent";
}

bool lists_key(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

/// Whether the config reads a key, but only before anything sets it, and so means the caller's.
bool is_only_read_first(const std::string& key, std::span<const flow_node* const> nodes) {
  bool read = false;
  bool set = false;
  for (const auto* node : nodes) {
    if (node->source == nullptr) continue;
    const bool sets = lists_key(node->source->keys_owned, key);
    if (lists_key(node->source->keys_read, key)) {
      // An input's response is made last, and a loop's check runs again.
      const bool runs_later = node->as<plugin::input>() != nullptr || node->id->type == "while";
      if (set || runs_later || (sets && !lists_key(node->source->keys_read_first, key)))
        return false;
      read = true;
    }
    set |= sets;
  }
  return read;
}

}  // namespace

owned_keys keys_owned_by(std::span<const flow_node* const> nodes) {
  owned_keys owned;
  for (const auto* node : nodes) {
    if (node->source == nullptr) continue;
    owned.set.insert(node->source->keys_owned.begin(), node->source->keys_owned.end());
    // Outputs that share a name with an input or a processor set nothing.
    if (node->as<plugin::output>() == nullptr) {
      for (const auto& [type, keys] : keys_of_components) {
        if (type != node->id->type) continue;
        for (const auto key : split_list(keys, ' ')) owned.set.emplace(key);
      }
    }
    const auto* client = node->as<http::client_settings>();
    if (client != nullptr && !client->extract_headers.empty()) {
      // A catch-all would take the whole query away, even from the call's own URL.
      owned.extracted.emplace_back([filter = client->extract_headers](std::string_view key) {
        return filter.extracts(key) == http::key_filter::match::named;
      });
    }
  }
  for (const auto& key : owned.set) {
    if (!is_callers_own(key) && !is_only_read_first(key, nodes)) owned.headers.insert(key);
  }
  return owned;
}

}  // namespace eddy::app
