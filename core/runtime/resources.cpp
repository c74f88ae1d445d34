#include "core/runtime/resources.hpp"

#include <fmt/core.h>

#include "core/plugin/cache.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/rate_limit.hpp"
#include "core/plugin/registry.hpp"

namespace eddy::plugin {
namespace {

constexpr std::size_t max_reference_depth = 64;

std::string_view label_of(const config::node& resource) {
  const auto* label = resource.find("label");
  return label != nullptr ? std::string_view{label->text} : std::string_view{};
}

/// Returns a resource's plan, and reads it on first use. Returns null if it has errors.
template <class Kind>
const plan<Kind>* read_once(const config::node& resource, config::context& ctx) {
  const auto [known, fresh] = ctx.components->resources.try_emplace(&resource);
  if (fresh) {
    plan<Kind> made;
    if (!config::read(resource, made, ctx)) {
      made.prototype = nullptr;
    } else if (label_of(resource).empty()) {
      ctx.error(resource, "a resource needs a label, by which components refer to it");
      made.prototype = nullptr;
    }
    known->second = std::move(made);
  }
  const auto* found = std::any_cast<plan<Kind>>(&known->second);
  return found != nullptr && found->prototype ? found : nullptr;
}

/// Reports a reference that makes a cycle, or is nested too deeply, and then returns false.
bool check_reference(const config::node& resource, const config::node& reference,
                     const config::context& ctx) {
  const auto& resources = ctx.components->resources;
  if (const auto known = resources.find(&resource); known != resources.end()) {
    if (!known->second.has_value()) ctx.error(reference, "this resource leads back to itself");
    return known->second.has_value();
  }
  const auto unfinished = [](const auto& entry) { return !entry.second.has_value(); };
  if (std::cmp_less(std::ranges::count_if(resources, unfinished), max_reference_depth)) return true;
  ctx.error(reference,
            fmt::format("resources refer to each other over {} deep", max_reference_depth));
  return false;
}

}  // namespace

template <class Kind>
const plan<Kind>* find_resource(const config::node& reference, const config::context& ctx) {
  std::string label;
  auto here = ctx;
  if (!config::read(reference, label, here)) return nullptr;
  const auto* root = ctx.components->root;
  const auto* list = root != nullptr ? root->find(Kind::resources_key) : nullptr;
  std::vector<std::string_view> labels;
  for (std::size_t i = 0; list != nullptr && i < list->children.size(); ++i) {
    const auto& resource = list->children[i];
    if (labels.emplace_back(label_of(resource)) != label || label.empty()) continue;
    if (!check_reference(resource, reference, ctx)) return nullptr;
    auto there = config::context{ctx.problems(), ctx.components}
                     .child(Kind::resources_key)
                     .child(std::to_string(i));
    return read_once<Kind>(resource, there);
  }
  ctx.error(reference,
            labels.empty()
                ? fmt::format("no such {}; declare it under {}, here or in a file given with -r",
                              Kind::kind_name, Kind::resources_key)
                : config::unknown_name(Kind::kind_name, label, labels));
  return nullptr;
}

template const input_plan* find_resource(const config::node&, const config::context&);
template const processor_plan* find_resource(const config::node&, const config::context&);
template const output_plan* find_resource(const config::node&, const config::context&);

}  // namespace eddy::plugin

namespace eddy::config {

template <class Kind>
value_type codec<plugin::resource_list<Kind>>::type() {
  return codec<std::vector<plugin::plan<Kind>>>::type();
}

template <class Kind>
bool codec<plugin::resource_list<Kind>>::read(const node& source, plugin::resource_list<Kind>& out,
                                              context& ctx) {
  return detail::read_children(source, node_kind::list, ctx, [&](const node& item, context& at) {
    const auto* resource = plugin::read_once<Kind>(item, at);
    if (resource != nullptr) out.plans.push_back(*resource);
    return resource != nullptr;
  });
}

template <class Kind>
value_type label_codec<Kind>::type() {
  return codec<std::string>::type();
}

template <class Kind>
bool label_codec<Kind>::read(const node& source, std::shared_ptr<const Kind>& out, context& ctx) {
  if (source.is_blank() && !ctx.rules().required) return true;
  const auto* resource = plugin::find_resource<Kind>(source, ctx);
  if (resource != nullptr) out = resource->prototype;
  return resource != nullptr;
}

template struct codec<plugin::resource_list<plugin::input>>;
template struct codec<plugin::resource_list<plugin::processor>>;
template struct codec<plugin::resource_list<plugin::output>>;
template struct codec<plugin::resource_list<plugin::rate_limit>>;
template struct codec<plugin::resource_list<plugin::cache>>;
template struct label_codec<plugin::rate_limit>;
template struct label_codec<plugin::cache>;

}  // namespace eddy::config
