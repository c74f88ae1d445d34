#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/component.hpp"
#include "plugins/lib/journal/pace.hpp"
#include "store/journal.hpp"

namespace eddy::journal {

/// What all the copies of one component, and its reader, know of its entries.
struct queue_state {
  /// Empty for the journal of the data directory.
  std::filesystem::path file;
  bool keeps_target = false;
  journal::pace lanes;
  store::journal::channel_ref channel = std::make_shared<store::channel>();
  /// Set before the pipeline starts.
  store::journal* store = nullptr;
};

/// A component's entries in the journal. Copies share them.
///
/// The component calls `identify` from its `lint`, and returns `reader()` from its `backlog`.
class queue {
 public:
  /// With a `file`, the entries are in that journal, whose name vouches for them as a label does.
  void identify(const plugin::graph_node& here, plugin::lint_context& found,
                const std::filesystem::path& file = {}) const;

  plugin::input_plan reader() const;

  std::optional<error> storage_full() const;

  /// Succeeds once the messages, whose bodies must be whole, are on disk.
  future<result<void>> append(const delivery& job, const plugin::host& here) const;

  /// For an input: the same, but they wait for `eddy journal retry`.
  future<result<void>> set_aside(const delivery& job, const error& cause,
                                 const plugin::host& here) const;

 private:
  future<result<void>> store(const delivery& job, std::optional<std::string> failure,
                             const plugin::host& here) const;

  std::shared_ptr<queue_state> state_ = std::make_shared<queue_state>();
};

/// What an entry that is set aside keeps of its failure. A refusal has the service's own words.
const std::string& stored_error(const error& cause);

void log_set_aside(const error& cause, const exchange& origin, const plugin::host& here);

}  // namespace eddy::journal
