#pragma once

#include <any>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "core/base/extensible.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

template <class T>
using spec = config::spec<T>;

/// One plugin's schema, and how to read and copy it.
template <class Kind>
struct registration {
  const config::schema* declared;
  /// Returns a prototype, or null after reporting what is wrong with `source`.
  std::shared_ptr<Kind> (*read)(const config::node& source, config::context& ctx);
  /// Null for a cache or a rate limit, of which only the prototype exists.
  component_copier copy;
};

/// Every plugin that this program knows, by kind and name.
///
/// If a plugin has a `void post_parse(const parse_state&)`, that is called after its fields have
/// been read.
class registry {
 public:
  template <class Plugin>
  void add() {
    using kind = typename Plugin::kind;
    const auto read = [](const config::node& source,
                         config::context& ctx) -> std::shared_ptr<kind> {
      auto prototype = std::make_shared<Plugin>();
      if (!config::read(source, *prototype, ctx)) return nullptr;
      if constexpr (requires { &Plugin::post_parse; }) prototype->post_parse(*ctx.components);
      return prototype;
    };
    component_copier copy = nullptr;
    if constexpr (std::is_base_of_v<component, Plugin>) copy = copy_as<Plugin>;
    std::get<list<kind>>(lists_).push_back({&config::schema_of<Plugin>(), read, copy});
  }

  template <class Kind>
  const std::vector<registration<Kind>>& all() const {
    return std::get<list<Kind>>(lists_);
  }

  /// Reads the `response` that is written beside an output, and wraps the output's plan in it.
  bool (*add_response_stage)(const config::node& entry, output_plan& plan,
                             const config::context& ctx) = nullptr;

 private:
  template <class Kind>
  using list = std::vector<registration<Kind>>;

  std::tuple<list<input>, list<buffer>, list<processor>, list<output>, list<rate_limit>,
             list<cache>>
      lists_;
};

/// The state of reading one config: the available plugins, and the labels and resources so far.
class parse_state : public extensible {
 public:
  explicit parse_state(const registry& known) : plugins{&known} {}

  const registry* plugins;
  std::string pipeline_name;
  std::filesystem::path data_dir;
  std::map<std::string, config::position> labels;
  /// The whole config. A resource is looked up here, and read, at the first reference to it.
  const config::node* root = nullptr;
  /// The `plan` of each resource read so far. The value is empty while the resource is being read.
  std::map<const config::node*, std::any> resources;
  /// The provenance of the component that is being read, if any.
  provenance* reading = nullptr;
  /// That component's YAML.
  const config::node* reading_tree = nullptr;
};

/// Makes a component the one that is being read, for as long as this lives.
class reading_scope {
 public:
  reading_scope(parse_state& whole, provenance& source, const config::node& tree)
      : whole_{&whole},
        outer_{std::exchange(whole.reading, &source)},
        outer_tree_{std::exchange(whole.reading_tree, &tree)} {}
  reading_scope(const reading_scope&) = delete;
  reading_scope& operator=(const reading_scope&) = delete;
  ~reading_scope() {
    whole_->reading = outer_;
    whole_->reading_tree = outer_tree_;
  }

 private:
  parse_state* whole_;
  provenance* outer_;
  const config::node* outer_tree_;
};

/// Reads a label, and reports it if it is malformed or another component has it.
bool read_label(const config::node& entry, std::string& label, const config::context& parent);

}  // namespace eddy::plugin
