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

result<std::optional<std::string>> key_of(const bloblang::interpolation& pattern,
                                          const batch& messages, std::size_t index) {
  std::string key;
  bool is_key = pattern.constant().has_value();
  for (const auto& part : pattern.parts()) {
    const auto text = part.evaluate(messages, index);
    if (!text) return fail(text.error());
    is_key |= !part.literal() && !text->empty() && *text != "null";
    key += *text;
  }
  if (!is_key) return std::nullopt;
  return key;
}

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
