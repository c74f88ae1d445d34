#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bloblang/interpolation.hpp"
#include "core/plugin/lint.hpp"
#include "plugins/lib/cache/basic_cache.hpp"

/// Adds keys to a cache so that they count only once their messages are acknowledged.
namespace eddy::caching {

/// A message's key. Nothing if each query in it gave null or an empty string: messages that merely
/// lack a key have nothing in common.
result<std::optional<std::string>> key_of(const bloblang::interpolation& pattern,
                                          const batch& messages, std::size_t index);

/// One component's way of claiming keys.
class claimant {
 public:
  /// Notes whether a message may reach the component a second time, as inside a `retry`.
  void resolve(const plugin::graph_node& here) const;
  /// Warns in that case, since duplicates within one request may then pass.
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const;

  /// For each item, whether it is the first with its key. A duplicate of another request's message
  /// waits for that one's outcome. Unless `origin` is abandoned, a failure is the cache's.
  future<result<std::vector<bool>>> reserve(const plugin::cache_ref& cache,
                                            std::span<const item> wanted, const exchange& origin,
                                            const plugin::host& here) const;

 private:
  std::shared_ptr<bool> sees_repeats_ = std::make_shared<bool>(false);
};

}  // namespace eddy::caching
