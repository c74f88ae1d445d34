#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/component.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

class input_health;

inline constexpr metrics::family input_received{"input_received", metrics::kind::counter,
                                                "Messages that entered the pipeline."};

/// What an input declares about itself, for checks of the config.
struct input_traits {
  /// Whether it reads the process's standard input, which a hosted pipeline does not have.
  bool reads_stdin = false;
  /// Whether any metadata key may arrive with a message, as a Kafka record's headers do.
  bool sets_any_key = false;
  /// Whether configs are expected to read its callers' headers and query as metadata. Lint then
  /// warns where such a read finds nothing, because the config owns the key.
  bool exposes_caller_keys = false;
};

/// The base of all inputs. An input is a `source`, an `http_route`, or a group of other inputs.
class input : public component {
 public:
  using kind = input;
  static constexpr std::string_view kind_name = "input";
  static constexpr std::string_view resources_key = "input_resources";

  virtual input_traits traits() const { return {}; }

  /// For an input that depends on a server: whether it can read. Called on the prototype.
  virtual const input_health* health() const { return nullptr; }

  /// For a route: the output that takes its messages, in place of the pipeline's.
  virtual const output_plan* own_output() const { return nullptr; }

  /// The inputs of a group. A plan that is listed twice runs twice.
  virtual std::vector<const input_plan*> children() const { return {}; }
};

/// An input that eddy reads at its own pace, such as a file or Kafka. One copy runs for all shards,
/// and its deliveries keep their order within each lane.
class source : public input {
 public:
  bool retries_failures = true;
  static constexpr const char* retries_failures_doc =
      "Retries a temporary failure until it succeeds. If false, it goes to the dead letters.";

  virtual void open(const host& /*here*/) {}

  /// Called after `open`, to take what the pipeline cannot start without, such as a lock. Throws if
  /// it cannot.
  virtual future<void> acquire(const host& /*here*/) { co_return; }

  /// How many reads may be unacknowledged at once.
  virtual std::size_t window() const { return 1024; }

  /// How many unacknowledged reads are backing off, and so do not count in the window.
  virtual std::size_t backing_off() const { return 0; }
  /// Set before the first `read`. Call it on the source's shard when `backing_off` has grown.
  std::function<void()> on_backing_off;

  /// Called once for a backlog, before any `read`. Waits until the first `read` has something to
  /// return. Returns false if the source has ended instead, and `close` then follows without any
  /// `read`.
  virtual future<bool> wait_until_readable(const host& /*here*/) { co_return true; }

  /// Returns the next batch, or nothing at the end of the input. The batch must not be empty, and
  /// its messages must be made with `metadata{origin}`. Until it returns, this may set the fields
  /// of `origin` that are marked "For an input".
  virtual future<std::optional<batch>> read(std::shared_ptr<exchange> origin, const host& here) = 0;

  /// Called with the outcome of each read. A failure whose `state` is not `set_aside` has no dead
  /// letter, so the source must handle it. That happens if the input is the `failure_owner`, and
  /// for a temporary failure of a revoked exchange.
  virtual future<void> acknowledge(delivery /*job*/, outcome /*ended*/, const host& /*here*/) {
    co_return;
  }

  /// Describes a message that it has read, by OpenTelemetry's semantic conventions. The names must
  /// be string literals. Called only for an exchange that is observed.
  virtual std::vector<std::pair<std::string_view, value>> span_attributes(
      const message& /*read*/) const {
    return {};
  }

  /// Asks the source to end soon. `read` should still return what it has already taken from
  /// outside.
  virtual void stop() = 0;

  /// Tells a backlog that nothing more will be stored, so that it ends once it is empty. Unless the
  /// pipeline is `retired`, the same config is expected to run again.
  virtual void end_when_empty(bool /*retired*/) {}

  /// Called after the last `acknowledge`.
  virtual future<void> close(const host& /*here*/) { co_return; }
};

}  // namespace eddy::plugin
