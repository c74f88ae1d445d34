#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <string>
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

/// Lets an output send to the outputs nested in it. Each of those is an actor.
class child_outputs {
 public:
  /// `child` is an index into `output::children`.
  virtual future<outcome> send(std::size_t child, delivery job) = 0;

 protected:
  ~child_outputs() = default;
};

struct output_host : host {
  child_outputs& children;
};

/// What an output declares about itself. The runtime and other components ask these, and never its
/// name.
struct output_traits {
  body_use needs = body_use::parts;
  /// Whether it `needs` bodies only to send them again. A gRPC stream is then passed as it is,
  /// since its caller may wait for a reply before it sends the rest.
  bool buffers_to_resend = false;
  /// Whether one copy serves all shards, because it owns a file or a connection.
  bool once = false;
  /// Whether it may set the caller's response.
  bool responds = false;
  /// How many deliveries of one lane it can have in flight without reordering them.
  std::size_t ordered_window = std::numeric_limits<std::size_t>::max();
  /// Whether it acknowledges as soon as it has stored a message. Its `backlog` feeds its child.
  bool stores = false;
  /// Whether it gives its children a detached copy, acknowledges at once, and ignores their
  /// outcomes, as a mirror does.
  bool ignores_outcome = false;
  /// Whether all that it does is to return the message itself as the response.
  bool echoes = false;
  /// Whether it fails errored messages under every `error_handling.strategy`.
  bool rejects_errored = false;
  /// Whether it sends a delivery again, to the same child or another, after a child has failed.
  bool resends = false;
  /// Whether one message may reach several children, so that one's response can replace another's.
  bool fans_out = false;
  /// Whether it gives every message to each child, once.
  bool copies_to_all = false;
  /// Whether a child gets a message only once the children before it have it.
  bool in_sequence = false;
  /// Whether it balances load, by giving each delivery to any one child.
  bool picks_one = false;
  /// Whether it chooses a child by what a message holds.
  bool routes = false;
  /// Whether it may acknowledge a message that its child has failed.
  bool drops_failures = false;
  /// Whether it may discard the response of a child that it has waited for.
  bool discards_responses = false;
  /// Whether `open` cannot fail and starts nothing, so that it can wait for a route's first
  /// request.
  bool opens_on_demand = false;
};

/// A component that delivers messages: to a destination, or to the outputs nested in it.
///
/// `traits`, `children`, `refusal` and `unresponsive` are also called on the prototype, from any
/// thread.
class output : public component {
 public:
  using kind = output;
  static constexpr std::string_view kind_name = "output";
  static constexpr std::string_view resources_key = "output_resources";

  virtual output_traits traits() const { return {}; }

  /// Returns the nested outputs.
  virtual std::vector<const output_plan*> children() const { return {}; }

  /// Returns the processors that this output runs on its child's response, or null.
  virtual const processor_list* response_processors() const { return nullptr; }

  /// Returns an error if `messages` are sure to fail right now, so that they can be refused before
  /// any side effect. If `messages` is null, returns an error only if every message would fail.
  virtual std::optional<error> refusal(const batch* /*messages*/) const { return std::nullopt; }

  /// Whether its destination responds to nothing. That one may be only busy, so messages are still
  /// sent to it, but the pipeline is not ready.
  virtual bool unresponsive() const { return false; }

  /// Names where a message goes, if that can differ between messages, as a host or a topic can.
  /// A destination that is down holds up no other.
  /// By default, it is made of the names that the children give.
  virtual std::string destination_of(const batch& messages, std::size_t index) const;

  /// Called on the shard where this copy will run. The copy is destroyed there too, once idle.
  virtual void open(const output_host& /*here*/) {}

  /// Delivers one batch. Succeeds only once the destination can no longer lose the messages.
  ///
  /// An output without children need not check for errored messages, or retry: its host does
  /// both. If the exchange `fails_by_message` and only some fail, return `outcome::of_each`.
  virtual future<outcome> write(delivery job, const output_host& here) = 0;
};

/// Returns a pointer to each plan, for `output::children`.
std::vector<const output_plan*> addresses_of(const std::vector<output_plan>& plans);

/// As `output::refusal`, but allows for the plan's processors or batching changing the messages.
std::optional<error> refusal(const output_plan& plan, const batch* messages);

/// Returns the first plan's refusal if every plan refuses, and otherwise nothing.
std::optional<error> refusal_by_all(const std::vector<const output_plan*>& plans,
                                    const batch* messages);

/// Whether `holds` is true of this output, or of one that is nested in it.
bool any_within(const output_plan& plan, bool (*holds)(const output&));

/// Whether messages leave the pipeline or are stored here. A destination rejects errored messages.
bool is_destination(const output& one);

/// Whether messages with one `destination_of` all take the same way through the output.
bool names_destinations(const output& one);

/// Whether nothing in or below the output could handle or accept an errored message.
bool always_rejects_errored(const output& one);

/// Whether the output, or one that is nested in it, has `processors`.
bool has_processors(const output_plan& plan);

/// Returns the smallest `ordered_window` in or below these outputs. A parent that handles their
/// failures must declare it as its own, or a later message could overtake one that failed.
std::size_t narrowest_window(const std::vector<const output_plan*>& plans);

/// Whether the plan, its processors or its children may set the caller's response.
bool responds(const output_plan& plan);

}  // namespace eddy::plugin
