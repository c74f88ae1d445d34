#include <algorithm>

#include <fmt/core.h>

#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/plan.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/plugin/registry.hpp"
#include "core/runtime/resources.hpp"
#include "core/runtime/unknown_component.hpp"

bool eddy::plugin::read_label(const config::node& entry, std::string& label,
                              const config::context& parent) {
  if (!config::read_entry(entry, label, parent)) return false;
  if (label.empty()) return true;
  const auto ctx = parent.child(entry.key);
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  if (label.starts_with('_') || label.find_first_not_of(allowed) != std::string::npos) {
    return ctx.mismatch(entry, "a label", "use letters, digits, - and _, and do not start with _");
  }
  const auto [earlier, fresh] = ctx.components->labels.emplace(label, entry.where);
  if (!fresh) {
    const auto& first = earlier->second;
    const bool same_file = first.origin == entry.where.origin;
    const auto file =
        same_file ? "" : " of " + (first.origin.empty() ? "the config" : first.origin.text());
    ctx.error(entry, fmt::format("the label \"{}\" is already used at line {}{}; give each its own",
                                 label, first.line, file));
  }
  return fresh;
}

namespace eddy::config {
namespace {

/// Rewrites the older form `type: NAME` as `NAME: {...}`. Its fields may be absent, or be under
/// `plugin`.
node without_type(node source) {
  const auto type = *source.find("type");
  std::erase_if(source.children, [](const node& entry) { return entry.key == "type"; });
  if (source.find(type.text) != nullptr) return source;
  auto* fields = source.find("plugin");
  if (fields == nullptr) fields = &source.children.emplace_back(node{.where = type.where});
  fields->key = type.text;
  fields->key_where = type.where;
  return source;
}

template <class Kind>
class plan_reader {
 public:
  plan_reader(plugin::plan<Kind>& out, const context& ctx)
      : out_{out}, ctx_{ctx}, known_{ctx.components->plugins->all<Kind>()} {}

  bool read(const node& source) {
    if (!source.is_map()) return ctx_.mismatch(source, "a map", example());
    if (const auto* type = source.find("type"); type != nullptr && names_component(*type, source)) {
      return read(without_type(source));
    }
    if constexpr (takes_response) {
      if (source.find("response") != nullptr) return read_with_response(source);
    }
    out_.id.path = ctx_.path();
    bool valid = true;
    std::vector<const node*> unknown_keys;
    const node* reference = nullptr;
    for (const auto& entry : source.children) {
      if (entry.key == "label") {
        valid &= plugin::read_label(entry, out_.id.label, ctx_);
      } else if (entry.key == "processors" && takes_processors) {
        valid &= read_entry(entry, out_.processors, ctx_);
      } else if (const auto* plugin = find(entry.key)) {
        valid &= read_component(entry, *plugin);
      } else if (entry.key == "resource" && can_refer &&
                 source.children.size() == known_keys(source)) {
        reference = &entry;
      } else {
        unknown_keys.push_back(&entry);
      }
    }
    if (reference != nullptr) return read_reference(*reference) && valid;
    for (const auto* entry : unknown_keys) report_unknown_key(*entry);
    if (out_.id.type.empty() && unknown_keys.empty()) {
      ctx_.error(source, fmt::format("names no {}; {}", Kind::kind_name, example()));
      return false;
    }
    return valid && unknown_keys.empty();
  }

 private:
  static constexpr bool takes_processors =
      std::is_same_v<Kind, plugin::input> || std::is_same_v<Kind, plugin::output>;

  static constexpr bool can_refer = takes_processors || std::is_same_v<Kind, plugin::processor>;

  static constexpr bool takes_response = std::is_same_v<Kind, plugin::output>;

  bool read_with_response(const node& source) {
    auto rest = source;
    std::erase_if(rest.children, [](const node& entry) { return entry.key == "response"; });
    if (!read(rest)) return false;
    const auto own = std::make_shared<plugin::provenance>(flat_tree{source});
    const plugin::reading_scope reading{*ctx_.components, *own, source};
    const bool valid =
        ctx_.components->plugins->add_response_stage(*source.find("response"), out_, ctx_);
    out_.source = own;
    return valid;
  }

  /// Returns how many entries `source` has if it is a valid reference to a resource.
  static std::size_t known_keys(const node& source) {
    return 1 + (source.find("label") != nullptr ? 1 : 0) +
           (takes_processors && source.find("processors") != nullptr ? 1 : 0);
  }

  /// Whether `type` is the older way to name the component. It could also be a field, such as that
  /// of `metric`, that is not indented far enough.
  bool names_component(const node& type, const node& source) const {
    if (!type.is_scalar() || type.text.empty()) return false;
    return source.find(type.text) != nullptr ||
           std::ranges::none_of(source.children,
                                [&](const node& entry) { return find(entry.key); });
  }

  bool read_reference(const node& entry) {
    if constexpr (can_refer) {
      const auto* resource = plugin::find_resource<Kind>(entry, ctx_.child(entry.key));
      if (resource == nullptr) return false;
      auto own = std::exchange(out_, *resource);
      if (!own.id.label.empty()) out_.id.label = own.id.label;
      auto& steps = out_.processors;
      steps.insert(std::is_same_v<Kind, plugin::input> ? steps.end() : steps.begin(),
                   own.processors.begin(), own.processors.end());
    }
    return can_refer;
  }

  const plugin::registration<Kind>* find(std::string_view name) const {
    const auto found =
        std::ranges::find_if(known_, [&](const auto& one) { return one.declared->name == name; });
    return found == known_.end() ? nullptr : &*found;
  }

  std::vector<std::string_view> names() const {
    std::vector<std::string_view> all;
    all.reserve(known_.size());
    for (const auto& one : known_) all.emplace_back(one.declared->name);
    if (can_refer) all.emplace_back("resource");
    return all;
  }

  std::string example() const {
    return fmt::format("write the {}'s name as a key, with its fields below it; {}",
                       Kind::kind_name, suggest({}, names()));
  }

  bool read_component(const node& entry, const plugin::registration<Kind>& plugin) {
    if (!out_.id.type.empty()) {
      ctx_.error_at_key(entry, fmt::format("both {} and {} are given; {}", out_.id.type, entry.key,
                                           takes_processors ? "combine them with a broker"
                                                            : "start each with its own dash"));
      return false;
    }
    out_.id.type = entry.key;
    out_.copy = plugin.copy;
    const auto source = std::make_shared<plugin::provenance>(flat_tree{entry});
    out_.source = source;
    auto inside = ctx_.child(entry.key);
    const plugin::reading_scope reading{*ctx_.components, *source, entry};
    out_.prototype = plugin.read(entry, inside);
    return out_.prototype != nullptr;
  }

  void report_unknown_key(const node& entry) const {
    if (entry.key == "resource" && can_refer) {
      ctx_.error_at_key(entry, "a reference to a resource has no other fields; set them there");
      return;
    }
    if (out_.id.type.empty()) {
      ctx_.error_at_key(entry, plugin::explain_unknown(Kind::kind_name, entry.key, names()));
      return;
    }
    const auto& fields = find(out_.id.type)->declared->fields;
    if (std::ranges::find(fields, entry.key, &field::name) != fields.end()) {
      ctx_.error_at_key(entry, fmt::format("\"{}\" is a field of {}; indent it further", entry.key,
                                           out_.id.type));
      return;
    }
    std::vector<std::string_view> beside{"label"};
    if (takes_processors) beside.emplace_back("processors");
    if (takes_response) beside.emplace_back("response");
    ctx_.error_at_key(entry, unknown_name("field", entry.key, beside));
  }

  plugin::plan<Kind>& out_;
  const context& ctx_;
  const std::vector<plugin::registration<Kind>>& known_;
};

}  // namespace

template <class Kind>
value_type codec<plugin::plan<Kind>>::type() {
  return {.name = std::string{Kind::kind_name}};
}

template <class Kind>
bool codec<plugin::plan<Kind>>::read(const node& source, plugin::plan<Kind>& out, context& ctx) {
  return plan_reader<Kind>{out, ctx}.read(source);
}

template struct codec<plugin::input_plan>;
template struct codec<plugin::buffer_plan>;
template struct codec<plugin::processor_plan>;
template struct codec<plugin::output_plan>;
template struct codec<plugin::plan<plugin::rate_limit>>;
template struct codec<plugin::plan<plugin::cache>>;

}  // namespace eddy::config
