#include "plugins/lib/journal/identity.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/crypto/hashing.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/callers/unanswered.hpp"

namespace eddy::journal {
namespace {

using plugin::graph_node;
using nodes = std::vector<const graph_node*>;

/// The fields that say where an output sends, as opposed to how it sends.
constexpr std::array<std::string_view, 6> address_fields{"addresses", "path", "topic",
                                                         "upstreams", "url",  "cases"};

const config::node* field_of(const graph_node& node, std::string_view name) {
  return node.written != nullptr ? node.written->find(name) : nullptr;
}

/// Appends a canonical form of `tree`, which ignores labels and the order of keys.
void append_canonical(const config::node& tree, std::string& out) {
  std::vector<const config::node*> children;
  for (const auto& child : tree.children) {
    if (child.key != "label") children.push_back(&child);
  }
  if (tree.is_map()) std::ranges::sort(children, {}, &config::node::key);
  const std::string_view text = tree.is_scalar() ? std::string_view{tree.text} : "";
  out += fmt::format("{}:{}{}:{}(", tree.key.size(), tree.key, text.size(), text);
  for (const auto* child : children) append_canonical(*child, out);
  out += ')';
}

std::string digest_of(std::string_view text) {
  constexpr std::size_t kept_bytes = 12;
  const crypto::fingerprint digest{text};
  return fmt::format("{:02x}",
                     fmt::join(std::span{crypto::octets(digest.bytes()), kept_bytes}, ""));
}

/// Returns a digest of the config of each `Kind` component. It also covers other components'
/// imports and their `metadata` and `payload` fields, which can drop part of a message.
template <class Kind>
std::string digest_of_each(const nodes& all) {
  std::string text;
  for (const auto* node : all) {
    if (node->source == nullptr) continue;
    for (const auto& file : node->source->imported) text += file;
    if (node->as<Kind>() != nullptr) {
      append_canonical(*node->written, text);
      continue;
    }
    for (const auto* name : {"metadata", "payload"}) {
      if (const auto* filter = field_of(*node, name)) append_canonical(*filter, text);
    }
  }
  return digest_of(text);
}

std::string digest_of_destinations(const nodes& all) {
  std::string text;
  for (const auto* node : all) {
    const auto* sink = node->as<plugin::output>();
    if (sink == nullptr) continue;
    const bool routes = field_of(*node, "cases") != nullptr;
    if (!routes && !plugin::is_destination(*sink)) continue;
    text += node->id->type;
    for (const auto name : address_fields) {
      if (const auto* address = field_of(*node, name)) append_canonical(*address, text);
    }
  }
  return digest_of(text);
}

/// Returns the component's identity, before any suffix that tells it from a similar component.
store::queue_identity base_identity(const graph_node& here) {
  const auto after = here.downstream();
  store::queue_identity own{.component = here.id->label,
                            .before = digest_of_each<plugin::processor>(here.upstream()),
                            .after = digest_of_each<plugin::processor>(after),
                            .route = digest_of_each<plugin::component>(after),
                            .named = !here.id->label.empty()};
  if (!own.named) own.component = here.id->type + '-' + digest_of_destinations(after).substr(0, 8);
  return own;
}

/// The base identities of a config's components, so that each is worked out only once.
struct identity_index {
  /// Each is a `queue_identity::route`, and a component that has it.
  using uses = std::set<std::pair<std::string, const plugin::component*>>;
  /// By the component's type, and then by `queue_identity::component`.
  std::map<std::string, std::map<std::string, uses>> by_type;
};

/// Returns the components of the same type as `here` whose base identity has this name.
const identity_index::uses& namesakes(const graph_node& here, const std::string& name,
                                      plugin::lint_context& found) {
  const auto [index, fresh] = found.extension<identity_index>().by_type.try_emplace(here.id->type);
  if (!fresh) return index->second[name];
  for (const auto* node : found.nodes) {
    if (node->id->type != here.id->type) continue;
    const auto theirs = base_identity(*node);
    index->second[theirs.component].emplace(theirs.route, node->prototype);
  }
  return index->second[name];
}

bool forwards(const graph_node* node) {
  const auto* field = field_of(*node, "forward_request");
  return field != nullptr && !equal_ignoring_case(field->text, "false");
}

/// Returns the metadata keys that a component reads in a mapping, or lists in a `metadata` filter.
std::vector<std::string> keys_named_by(const graph_node& node) {
  if (node.source == nullptr) return {};
  auto keys = node.source->keys_read;
  const auto* filter = field_of(node, "metadata");
  for (const auto* list : {"include_prefixes", "include_patterns"}) {
    const auto* items = filter != nullptr ? filter->find(list) : nullptr;
    if (items == nullptr) continue;
    for (const auto& item : items->children) keys.push_back(item.text);
  }
  return keys;
}

}  // namespace

store::queue_identity identity_of(const graph_node& here, plugin::lint_context& found) {
  auto own = base_identity(here);
  const auto collides = [&](const auto& other) {
    const auto& [route, prototype] = other;
    return prototype != here.prototype && route != own.route;
  };
  // Two unlabelled components may send to the same address in different ways. A suffix keeps each
  // from taking the other's entries.
  if (!own.named && std::ranges::any_of(namesakes(here, own.component, found), collides)) {
    own.component += '-' + own.route.substr(0, 8);
  }
  return own;
}

void check_credentials(const graph_node& here, plugin::lint_context& found) {
  if (!callers::follows_route(here)) return;
  const auto is_set = [&](const std::string& key) {
    return std::ranges::any_of(found.nodes, [&](const graph_node* node) {
      return node->source != nullptr && std::ranges::count(node->source->keys_set, key) != 0;
    });
  };
  for (const auto* node : here.downstream()) {
    for (const auto& key : keys_named_by(*node)) {
      if (!found.credentials.contains(key) || is_set(key)) continue;
      found.error(*node, fmt::format("reads the credential {} after the journal at {}, which does "
                                     "not store it; to store it all the same, copy it before "
                                     "that, as in `meta kept = @{}`",
                                     key, here.id->name(), key));
    }
    if (forwards(node)) {
      found.warning(*node, fmt::format("the journal at {} does not store credentials, so the "
                                       "caller's are not forwarded",
                                       here.id->name()));
    }
  }
}

const plugin::output* output_right_after(const graph_node& here) {
  const auto after = here.downstream();
  const auto* next = after.empty() ? nullptr : after.front()->as<plugin::output>();
  return next != nullptr && next->batcher() == nullptr ? next : nullptr;
}

bool downstream_forwards_request(const graph_node& here) {
  return std::ranges::any_of(here.downstream(), forwards);
}

}  // namespace eddy::journal
