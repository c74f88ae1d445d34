#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/component.hpp"
#include "plugins/lib/journal/lane_policy.hpp"
#include "plugins/lib/journal/progress.hpp"
#include "store/journal.hpp"

namespace eddy::journal {

/// The state that a component's per-shard copies share with its reader.
struct queue_state {
  /// The journal file. Empty means the data directory's journal.
  std::filesystem::path file;
  /// Whether entries keep the caller's path and query, for a later component to forward.
  bool keeps_target = false;
  journal::lane_policy lanes;
  store::journal::channel_ref channel = std::make_shared<store::channel>();
  /// Set before the pipeline starts.
  store::journal* store = nullptr;
};

/// A component's handle to its entries in the journal. Copies refer to the same entries.
///
/// The component calls `identify` from its `lint`, and returns `reader()` from its `backlog`.
class queue {
 public:
  /// Derives the queue's identity from the graph. With a `file`, the entries go to that journal,
  /// and the path identifies the component as a label would.
  void identify(const plugin::graph_node& here, plugin::lint_context& found,
                const std::filesystem::path& file = {}) const;

  /// Returns the source of the dead letters that `eddy journal retry` has queued.
  static plugin::input_plan dead_letter_reader();

  plugin::input_plan reader() const;

  /// Returns an error if the journal cannot take more entries.
  std::optional<error> storage_full() const;
  bool half_full() const;

  /// Stores the messages, and succeeds once they are on disk. Their bodies must not be streams.
  future<result<void>> append(const delivery& job, const plugin::host& here) const;

  /// Stores an input's failed messages as set aside. They stay until `eddy journal retry` or
  /// `drop`. A retry skips the outputs that have them, by `made`.
  future<result<void>> set_aside(const delivery& job, const error& cause, const progress& made,
                                 const plugin::host& here) const;

 private:
  future<result<void>> append_each(std::vector<delivery> parts, const plugin::host& here) const;
  future<result<void>> store(const delivery& job, std::optional<std::string> failure,
                             std::string delivered, const plugin::host& here) const;

  std::shared_ptr<queue_state> state_ = std::make_shared<queue_state>();
};

/// Returns the error text to store with a set-aside entry. For a refusal, this includes what the
/// service said.
const std::string& stored_error(const error& cause);

void log_set_aside(const error& cause, const exchange& origin, const plugin::host& here);

}  // namespace eddy::journal
