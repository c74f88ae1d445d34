#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/http/http_response.hpp"
#include "core/observe/snapshots.hpp"
#include "core/observe/subscriber.hpp"

namespace eddy::observe {

using message_refs = std::span<const message* const>;

/// Builds the recording of one exchange. Safe from any thread.
///
/// The exchange owns it, together with those that are detached from it, as for a batch or a mirror.
/// When the last of them ends, the subscribers get the recording.
class recorder {
 public:
  static constexpr std::size_t max_steps = 1000;
  /// Processors leave the rest to outputs, so that a long loop does not hide where a message went.
  static constexpr std::size_t max_steps_for_processors = 800;

  /// A step between `begin` and `end`.
  struct open_step {
    /// Its position in the recording, unless there was no room.
    std::optional<std::size_t> position;
    step content;
    /// The errors that its messages came with, sorted.
    std::vector<std::shared_ptr<const error>> known_errors;
  };

  /// Gives a new exchange its trace context, and a recorder if any subscriber wants it. `first` is
  /// its first message, if it has one yet. The exchange must not be shared with another thread yet.
  static void attach(const exchange& origin, const plugin::host& input, const message* first);

  recorder(recording started, content_limits limits,
           std::vector<std::shared_ptr<subscriber>> subscribers);
  recorder(const recorder&) = delete;
  recorder& operator=(const recorder&) = delete;
  ~recorder();

  /// Returns the position of a component's latest step, preferably one that has not ended. Returns
  /// the input's if there is none. `node` is compared by address.
  std::size_t step_of(const plugin::identity* node) const;
  std::uint64_t span_of(std::size_t position) const;
  /// Adds attributes to a step, unless it has ended or has some.
  void describe(std::size_t position, attribute_list attributes);

  open_step begin(step_kind kind, const plugin::identity& node, std::size_t parent,
                  message_refs given);
  /// `instance` is null for an upstream attempt.
  void end(open_step ended, message_refs passed_on, const error* failure,
           const plugin::component* instance);

  // These fill in the input's step.
  void note_received(message_refs messages);
  void note_response(const http_response& sent);
  /// The first failure stays.
  void note_failure(const error& cause);
  void end_input(unsigned status = 0, const attribute_list& attributes = {});

 private:
  struct step_owner {
    const plugin::identity* node = nullptr;
    bool open = true;
  };

  const std::vector<std::shared_ptr<subscriber>> subscribers_;
  mutable std::mutex mutex_;
  std::shared_ptr<recording> recording_;
  /// One for each step of the recording.
  std::vector<step_owner> owners_;
  snapshot_taker snapshots_;
};

/// Whether the exchanges that start at `input` need `recorder::attach`.
inline bool is_watched(const plugin::host& input) {
  const auto& observer = input.pipeline.observer;
  return observer && (observer->own || subscription::any());
}

/// Returns the context that the exchange's sender gave it, or the exchange's own if it has one.
trace_context context_of(const exchange& origin, const message* first = nullptr);

/// Returns the context for what component `sender` sends on. Call it only if `origin.trace.local`.
trace_context outgoing_context(const exchange& origin, const plugin::identity& sender);

}  // namespace eddy::observe
