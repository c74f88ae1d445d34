#include "app/config/owned_keys.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "bloblang/mapping.hpp"
#include "core/base/text.hpp"
#include "core/plugin/http_route.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "plugins/lib/http_client/client_settings.hpp"

namespace eddy::app {
namespace {

using plugin::graph_node;

bool lists_key(const std::vector<std::string>& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

bool repeats(const graph_node& node) {
  const auto* processor = node.as<plugin::processor>();
  return processor != nullptr && processor->traits().repeats;
}

plugin::input_traits input_traits_of(const graph_node& node) {
  const auto* input = node.as<plugin::input>();
  return input != nullptr ? input->traits() : plugin::input_traits{};
}

/// Whether the config reads the key only before anything sets it. It then means the caller's value.
bool is_only_read_first(const std::string& key, plugin::graph_nodes nodes) {
  bool read = false;
  bool set = false;
  for (const auto* node : nodes) {
    if (node->source == nullptr) continue;
    const bool sets = lists_key(node->source->keys_owned, key);
    if (lists_key(node->source->keys_read, key)) {
      // An input's response is made last, and a loop's check runs again.
      const bool runs_later = node->as<plugin::input>() != nullptr || repeats(*node);
      if (set || runs_later || (sets && !lists_key(node->source->keys_read_first, key)))
        return false;
      read = true;
    }
    set |= sets;
  }
  return read;
}

/// For each processor of a case, the keys that decide whether it runs.
using checked_keys = std::map<const plugin::identity*, std::vector<std::string>>;

/// Records the keys that a node's cases test. It finds the checks in the node's YAML, as the
/// `check` of each item of a list or of `cases`.
void add_checked_keys(const graph_node& node, checked_keys& checked) {
  std::vector<const std::vector<plugin::processor_plan>*> lists;
  if (const auto* processor = node.as<plugin::processor>()) {
    for (const auto& inner : processor->nested()) lists.push_back(&inner.steps->plans);
  } else if (const auto* output = node.as<plugin::output>()) {
    for (const auto* child : output->children()) lists.push_back(&child->processors);
  }
  const auto& written = *node.written;
  const auto* cases = written.is_list() ? &written : written.find("cases");
  if (cases == nullptr) return;
  // A case also depends on the checks before its own, as an `else` does.
  std::vector<std::string> read;
  for (std::size_t i = 0; i < std::min(lists.size(), cases->children.size()); ++i) {
    const auto* check = cases->children[i].find("check");
    if (bloblang::named_keys keys;
        check != nullptr && bloblang::mapping::compile(check->text, &keys)) {
      read.insert(read.end(), keys.read_first.begin(), keys.read_first.end());
    }
    for (const auto& plan : *lists[i]) checked[&plan.id] = read;
  }
}

bool is_checked(const std::string& key, const graph_node* node, const checked_keys& checked) {
  for (; node != nullptr; node = node->enclosing) {
    const auto found = checked.find(node->id);
    if (found != checked.end() && lists_key(found->second, key)) return true;
  }
  return false;
}

bool may_set(const graph_node& node, const std::string& key) {
  if (node.source == nullptr) return false;
  if (input_traits_of(node).sets_any_key) return true;
  const auto* route = node.as<plugin::http_route>();
  if (route != nullptr && route->path.text().find('{' + key) != std::string::npos) return true;
  const auto* client = node.as<http::client_settings>();
  return lists_key(node.source->keys_owned, key) || lists_key(node.source->keys_set, key) ||
         std::ranges::count(node.prototype->metadata_keys(), key) != 0 ||
         (client != nullptr &&
          client->extract_headers.extracts(key) != http::key_filter::match::none);
}

/// Whether a component's mappings may run after components of a higher rank.
bool may_run_later(const graph_node& node) {
  for (const auto* outer = node.enclosing; outer != nullptr; outer = outer->enclosing) {
    if (repeats(*outer)) return true;
  }
  // A processor with nested ones may evaluate mappings after them, unless it `resumes`.
  const auto* processor = node.as<plugin::processor>();
  return node.as<plugin::input>() != nullptr ||
         (processor != nullptr && !processor->traits().resumes && !processor->nested().empty());
}

void warn_of_early_reads(const graph_node& node, const owned_keys& owned,
                         plugin::lint_context& found) {
  if (node.source == nullptr || may_run_later(node)) return;
  const auto& read = node.source->keys_read_first;
  for (const auto& key : std::set(read.begin(), read.end())) {
    const bool is_header = key == canonical_header_name(key);
    const bool withheld =
        (is_header ? owned.headers : owned.set).contains(key) || owned.is_extracted(key);
    // eddy sets these itself.
    const bool builtin =
        key.starts_with("http_") || key.starts_with("kafka_") || key == "fallback_error";
    if (!withheld || builtin) continue;
    const auto before = node.upstream();
    if (std::ranges::none_of(before,
                             [](auto* one) { return input_traits_of(*one).exposes_caller_keys; }) ||
        std::ranges::any_of(before, [&](auto* one) { return may_set(*one, key); })) {
      continue;
    }
    found.warning(node,
                  fmt::format("reads the key `{0}` where nothing has set it. The config sets or "
                              "extracts it elsewhere, so no caller supplies it: for the "
                              "caller's value, read {1}(\"{0}\")",
                              key, is_header ? "header" : "query"));
  }
}

}  // namespace

owned_keys keys_owned_by(plugin::lint_context& found) {
  owned_keys owned;
  checked_keys checked;
  for (const auto* node : found.nodes) {
    if (node->source == nullptr) continue;
    add_checked_keys(*node, checked);
    for (const auto& key : node->source->keys_owned) {
      if (!is_checked(key, node, checked)) owned.set.insert(key);
    }
    for (const auto key : node->prototype->metadata_keys()) owned.set.emplace(key);
    const auto* client = node->as<http::client_settings>();
    if (client == nullptr || client->extract_headers.empty()) continue;
    // Only headers that a processor extracts can travel on to other services.
    const bool is_processor = node->as<plugin::processor>() != nullptr;
    owned.extracted.emplace_back(
        [filter = client->extract_headers, is_processor](std::string_view key) {
          if (key == canonical_header_name(key))
            return is_processor && filter.extracts_by_name(key);
          // A catch-all would take the whole query away, even from the call's own URL.
          return filter.extracts(ascii_lower(key)) == http::key_filter::match::named;
        });
  }
  for (const auto& key : owned.set) {
    if (!http::describes_caller(key) && !is_only_read_first(key, found.nodes))
      owned.headers.insert(key);
  }
  for (const auto* node : found.nodes) warn_of_early_reads(*node, owned, found);
  return owned;
}

}  // namespace eddy::app
