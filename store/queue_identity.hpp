#pragma once

#include <string>
#include <string_view>

namespace eddy::store {

/// Identifies the component that a queue belongs to, so that the component finds its entries after
/// a restart or a config change. No field depends on a position in the config.
struct queue_identity {
  std::string pipeline;
  /// The component's label, or else a name derived from its type and its destinations.
  std::string component;
  /// A digest of the processors before the component.
  std::string before;
  /// A digest of the processors after the component.
  std::string after;
  /// A digest of everything after the component, outputs included.
  std::string route;
  /// Whether the user chose `component`. A chosen name is trusted across more config changes.
  bool named = false;

  /// Returns the identity of the dead letters that `eddy journal retry` has queued. It is the same
  /// in every config of a pipeline.
  static queue_identity for_dead_letters(std::string pipeline) {
    return {std::move(pipeline), "dead_letters", "", "dead letters", "dead letters"};
  }

  bool holds_dead_letters() const { return route == for_dead_letters({}).route; }

  /// Marks the digests of a test run; no real digest starts with it. The pipeline's name cannot
  /// serve as the marker, because users choose that name.
  static constexpr std::string_view test_prefix = "test ";

  /// Makes this identity match no other. Its entries are discarded once its channel has left.
  void isolate_for_test(std::string_view unique) {
    pipeline += " (test)";
    before = after = route = std::string{test_prefix}.append(unique);
  }
  bool is_test() const { return route.starts_with(test_prefix); }

  /// Whether both name the same queue. `named` is not stored, so it does not count.
  bool is_same(const queue_identity& other) const {
    return match_score(other) == 3 && before == other.before && after == other.after;
  }

  /// Rates how well this component matches entries stored under `stored`. A higher score is better,
  /// and 0 means that the component must not deliver them.
  int match_score(const queue_identity& stored) const {
    if (pipeline != stored.pipeline) return 0;
    const bool same_name = component == stored.component;
    if (route == stored.route) return same_name ? 3 : 2;
    // If both sides changed, a processor may have moved from after the journal to before it. The
    // stored entries would then skip that processor.
    return same_name && (after == stored.after || (named && before == stored.before)) ? 1 : 0;
  }
};

}  // namespace eddy::store
