#include "plugins/lib/cache/reservations.hpp"

#include <fmt/core.h>

#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::caching {
namespace {

/// Returns a component that may send the same message through `node` again, or null.
const plugin::graph_node* repeater_of(const plugin::graph_node& node) {
  for (const auto* outer = node.enclosing; outer != nullptr; outer = outer->enclosing) {
    if (outer->as<plugin::processor>()->traits().repeats) return outer;
  }
  for (const auto* earlier : node.upstream()) {
    const auto* output = earlier->as<plugin::output>();
    if (output != nullptr && output->traits().resends) return earlier;
  }
  return nullptr;
}

}  // namespace

void key_reserver::resolve(const plugin::graph_node& here) const {
  *sees_repeats_ |= repeater_of(here) != nullptr;
}

void key_reserver::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  const auto* repeater = repeater_of(here);
  if (repeater == nullptr) return;
  found.warning(here, fmt::format("inside `{}`, a second attempt must pass, so duplicates within "
                                  "one request may pass too; move this before it",
                                  repeater->id->type));
}

future<result<std::vector<bool>>> key_reserver::reserve(const plugin::cache_ref& cache,
                                                        std::span<const item> wanted,
                                                        const exchange& origin,
                                                        const plugin::host& here) const {
  return cache->reserve(wanted, {.may_repeat = *sees_repeats_ || origin.reprocessed}, origin,
                        here.loop);
}

}  // namespace eddy::caching
