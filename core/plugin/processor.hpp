#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/component.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

struct processor_list;

/// What a processor declares about itself. The runtime and other components ask these, and never
/// its name.
struct processor_traits {
  /// Whether it may turn one message into several, or one batch into several.
  bool splits = false;
  /// Whether it publishes a file that a response can return.
  bool publishes = false;
  /// Whether it may wait, as for a service or a timer. Messages are then best processed
  /// concurrently.
  bool waits = false;
  /// Whether a message can enter the journal from a nested processor, and continue later through
  /// `resume`. Such a processor evaluates no mapping of its own after the nested ones have run.
  bool resumes = false;
  /// Whether it may run its nested processors more than once on the same message.
  bool repeats = false;
  /// Whether its result would differ if it were given a batch in several parts.
  bool needs_whole_batch = false;
  /// Whether each message that it passes on is a changed copy of one that it was given, and does
  /// not depend on the rest of the batch. If not, the messages of a batch share their outcome. The
  /// host also asks its nested processors, and checks whether its mappings read the batch.
  bool per_message = false;
  /// Whether its nested processors get one message at a time.
  bool nests_singly = false;
  /// Whether every message needs the same service, so that none can pass while that is down.
  bool needs_one_service = false;
  /// Whether it works on bodies alone, so that a response's head need not be made into metadata.
  bool body_only = false;
  /// As in `output_traits`.
  bool opens_on_demand = false;
};

/// One list of processors nested in another processor, such as one case of a `switch`.
struct nesting {
  const processor_list* steps;
  /// Whether a message continues from this list into the next one.
  bool falls_through = false;
};

/// A component that changes, filters or splits messages.
class processor : public component {
 public:
  using kind = processor;
  static constexpr std::string_view kind_name = "processor";
  static constexpr std::string_view resources_key = "processor_resources";

  /// Returns how much of each body must be ready before `process` is called.
  virtual body_use needs() const { return body_use::parts; }

  virtual processor_traits traits() const { return {}; }

  /// Returns every `processor_list` that this processor holds.
  virtual std::vector<nesting> nested() const { return {}; }

  /// Whether it may set the caller's response. By default, whether a nested processor may.
  virtual bool responds() const;

  /// Whether the processor's one service is known to be down.
  virtual bool service_is_down() const { return false; }

  /// Called on the shard where this copy will run. The copy is destroyed there too.
  virtual void open(const host& /*here*/) {}

  /// Changes `job` in place. It gets one batch, and may leave several: see `delivery::add_batch`.
  /// While it is suspended, it may be called for other deliveries.
  ///
  /// If one message cannot be processed, call `set_error` on it and pass it on. Return an error
  /// only if the whole delivery must fail.
  virtual future<result<void>> process(delivery& job, const host& here) = 0;

  /// Continues a delivery that comes back from the journal. It starts after `job.resume_after`,
  /// which is nested in this processor.
  virtual future<result<void>> resume(delivery& job, const host& here);
};

/// Whether `inner` is `outer`, or is nested in it.
bool contains(const processor& outer, const processor* inner);

/// Logs `cause` and marks the message as errored, so that outputs reject it unless it is caught.
/// A message that already has an unhandled error keeps that error.
void set_error(message& failed, error cause, const host& here);

/// Whether any of these processors may set the caller's response.
bool any_responds(std::span<const processor_plan> plans);

}  // namespace eddy::plugin
