#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/config/codec.hpp"
#include "core/config/flat_tree.hpp"
#include "core/plugin/host.hpp"

/// Plans: the parsed form of a config's components, from which running copies are made.
namespace eddy::plugin {

class component;
class input;
class buffer;
class processor;
class output;
class rate_limit;
class cache;

/// How a component was written in the config, for checks that span several components.
struct provenance {
  /// The component's YAML: its name and its fields. Checks read it as `graph_node::written`.
  config::flat_tree written;
  /// The metadata keys, headers and query keys that its own mappings read, and that they set.
  std::vector<std::string> keys_read;
  std::vector<std::string> keys_set;
  /// The keys that a statement sets without reading their earlier value.
  std::vector<std::string> keys_owned;
  /// The metadata keys that a mapping reads before such a statement sets them.
  std::vector<std::string> keys_read_first;
  /// The text of the files that those mappings import.
  std::vector<std::string> imported;
  /// Whether one of those mappings reads the rest of a message's batch.
  bool reads_batch = false;
};

/// Copies a plugin's struct, of the one type that the function knows.
using component_copier = std::unique_ptr<component> (*)(const component&);

template <class Plugin>
std::unique_ptr<component> copy_as(const component& from) {
  return std::make_unique<Plugin>(static_cast<const Plugin&>(from));
}

/// A component as the config describes it.
///
/// A plugin's struct is both its config and its running form. Parsing fills in one instance, the
/// prototype, and each actor then runs its own copy. A plain member therefore belongs to one shard.
/// To share state between shards, put it behind a `shared_ptr` that is made with the prototype.
/// All references to one resource share its prototype.
template <class Kind>
struct plan {
  identity id;
  std::shared_ptr<const Kind> prototype;
  component_copier copy = nullptr;
  /// The component's own `processors`. They run after an input, and before an output.
  std::vector<plan<processor>> processors;
  std::shared_ptr<const provenance> source;

  std::unique_ptr<Kind> instantiate() const {
    return std::unique_ptr<Kind>{static_cast<Kind*>(copy(*prototype).release())};
  }
};

using input_plan = plan<input>;
using buffer_plan = plan<buffer>;
using processor_plan = plan<processor>;
using output_plan = plan<output>;

/// Returns a plan for a plugin that is built in code, and not read from a config.
template <class Kind, class Plugin>
plan<Kind> plan_for(identity id, Plugin prototype) {
  return {std::move(id), std::make_shared<const Plugin>(std::move(prototype)), copy_as<Plugin>};
}

/// A top-level list such as `cache_resources`.
template <class Kind>
struct resource_list {
  std::vector<plan<Kind>> plans;
};

}  // namespace eddy::plugin

namespace eddy::config {

/// Reads a map whose keys are one component's name, and optionally `label` and `processors`.
/// `resource: LABEL` in place of the name refers to the resource with that label.
template <class Kind>
struct codec<plugin::plan<Kind>> {
  static value_type type();
  static bool read(const node& source, plugin::plan<Kind>& out, context& ctx);
};

template <class Kind>
struct codec<plugin::resource_list<Kind>> {
  static value_type type();
  static bool read(const node& source, plugin::resource_list<Kind>& out, context& ctx);
};

/// Reads the label of a cache or a rate limit. The pointer is null if the field names none.
template <class Kind>
struct label_codec {
  static value_type type();
  static bool read(const node& source, std::shared_ptr<const Kind>& out, context& ctx);
};

template <>
struct codec<std::shared_ptr<const plugin::cache>> : label_codec<plugin::cache> {};
template <>
struct codec<std::shared_ptr<const plugin::rate_limit>> : label_codec<plugin::rate_limit> {};

}  // namespace eddy::config
