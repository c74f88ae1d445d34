#pragma once

#include <string>
#include <string_view>

namespace eddy::store {

/// What a component is, as far as its journal entries are concerned. Nothing here is a position.
struct queue_identity {
  std::string pipeline;
  /// Its label, or else a name made from its type and its destinations.
  std::string component;
  /// Digests: of the processors before it, of those after it, and of everything after it.
  std::string before;
  std::string after;
  std::string route;
  /// Whether the user chose `component`, and so vouches for it across edits.
  bool named = false;

  /// No digest starts with it. A pipeline's name could not tell a test apart, as users choose it.
  static constexpr std::string_view test_prefix = "test ";

  /// Makes it fit no other claim, and has its entries discarded once its channel has gone.
  void isolate_for_test(std::string_view unique) {
    pipeline += " (test)";
    before = after = route = std::string{test_prefix}.append(unique);
  }
  bool is_test() const { return route.starts_with(test_prefix); }

  /// Whether entries that were stored under `stored` may go this component's way, and how well
  /// they fit: 0 for not at all.
  int match_score(const queue_identity& stored) const {
    if (pipeline != stored.pipeline) return 0;
    const bool same_name = component == stored.component;
    if (route == stored.route) return same_name ? 3 : 2;
    // With changes on both sides, a processor may have moved past the entries, and be skipped.
    return same_name && (after == stored.after || (named && before == stored.before)) ? 1 : 0;
  }
};

}  // namespace eddy::store
