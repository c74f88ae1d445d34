#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/component.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

/// Reaches the actors of the outputs nested in another one.
class child_outputs {
 public:
  /// `child` counts within `output::children`.
  virtual future<outcome> send(std::size_t child, delivery job) = 0;

 protected:
  ~child_outputs() = default;
};

struct output_host : host {
  child_outputs& children;
};

struct output_traits {
  body_use needs = body_use::parts;
  /// Whether one copy serves all shards, because it owns a file or a connection.
  bool once = false;
  /// Whether it may set the caller's response.
  bool responds = false;
  /// How many deliveries of an ordered input it may have at once, without reordering them.
  std::size_t ordered_window = std::numeric_limits<std::size_t>::max();
  /// Whether it acknowledges once it has stored a message, and its `backlog` feeds its child.
  bool stores = false;
  /// Whether it acknowledges without waiting for its children, and ignores how they fare.
  bool ignores_outcome = false;
};

/// `traits`, `children` and `refusal` are asked of the prototype, from any thread.
class output : public component {
 public:
  using kind = output;
  static constexpr std::string_view kind_name = "output";
  static constexpr std::string_view resources_key = "output_resources";

  virtual output_traits traits() const { return {}; }

  virtual std::vector<const output_plan*> children() const { return {}; }

  /// Why `messages` are sure to fail right now, if they are. With none, why any message would.
  virtual std::optional<error> refusal(const batch* /*messages*/) const { return std::nullopt; }

  /// Called on the shard that this copy will run on. It is destroyed there too, once idle.
  virtual void open(const output_host& /*here*/) {}

  /// Succeeds only once the destination can no longer lose the messages.
  ///
  /// An output without children never sees a flagged message, and never retries for `persistent`:
  /// its host does both.
  virtual future<outcome> write(delivery job, const output_host& here) = 0;
};

std::vector<const output_plan*> addresses_of(const std::vector<output_plan>& plans);

/// As `output::refusal`, allowing for what the plan's own processors may make of the messages.
std::optional<error> refusal(const output_plan& plan, const batch* messages);

/// The first plan's refusal, if all of them refuse.
std::optional<error> refusal_by_all(const std::vector<const output_plan*>& plans,
                                    const batch* messages);

/// Whether messages leave the pipeline here, or reach the disk. Such an output refuses flagged
/// ones.
bool is_destination(const output& one);

/// The smallest `ordered_window` in or below these outputs. A parent that handles their failures
/// takes it over, or a later message could overtake one that failed.
std::size_t narrowest_window(const std::vector<const output_plan*>& plans);

/// Whether the plan, its processors or its children may set the caller's response.
bool responds(const output_plan& plan);

}  // namespace eddy::plugin
