#pragma once

#include <string>

namespace eddy::store {

/// What a component is, as far as its journal entries are concerned. Nothing here is a position.
struct claim {
  std::string pipeline;
  /// Its label, or else a name made from its type and its destinations.
  std::string component;
  /// Digests: of the processors before it, of those after it, and of everything after it.
  std::string before;
  std::string after;
  std::string route;
  /// Whether the user chose `component`, and so vouches for it across edits.
  bool named = false;

  /// Whether entries that were stored under `stored` may go this component's way, and how well
  /// they fit: 0 for not at all.
  int fit(const claim& stored) const {
    if (pipeline != stored.pipeline) return 0;
    const bool same_name = component == stored.component;
    if (route == stored.route) return same_name ? 3 : 2;
    // With changes on both sides, a processor may have moved past the entries, and be skipped.
    return same_name && (after == stored.after || (named && before == stored.before)) ? 1 : 0;
  }
};

}  // namespace eddy::store
