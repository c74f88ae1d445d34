#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/plugin/lint.hpp"
#include "plugins/lib/cache/reservation_table.hpp"

/// Reserves cache keys for messages in flight. A key is stored only once its message is delivered,
/// so the retry of a failed message is not taken for a duplicate.
namespace eddy::caching {

/// Reserves keys for one component, which must forward its `resolve` and `lint` here.
class key_reserver {
 public:
  /// Notes whether a message may reach the component a second time, as inside a `retry`.
  void resolve(const plugin::graph_node& here) const;
  /// Warns in that case, since duplicates within one request may then pass.
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const;

  /// See `plugin::cache::reserve`. Fails if the cache fails or `origin` is abandoned.
  future<result<std::vector<bool>>> reserve(const plugin::cache_ref& cache,
                                            std::span<const item> wanted, const exchange& origin,
                                            const plugin::host& here) const;

 private:
  std::shared_ptr<bool> sees_repeats_ = std::make_shared<bool>(false);
};

}  // namespace eddy::caching
