#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <unordered_map>

#include "core/runtime/delivery_policy.hpp"

namespace eddy {

/// Decides when messages that have no order are tried again. It is a circuit breaker for each
/// destination, and a backoff for each message.
///
/// A message's gap grows to a few seconds, and beyond that only while its destination accepts other
/// messages. A destination that fails several times in a row is probed: it gets one retry at a
/// time. Its first success releases all that are due. Once it has clearly returned, the others
/// are due too.
class retry_scheduler {
 public:
  /// Tells apart the destinations of one component, such as hosts or topics.
  using key = std::uint64_t;

  struct failure {
    error cause;
    failure_class kind = failure_class::rejected;
    key destination = 0;
  };

  /// The state of the messages that are retried together. Only the scheduler changes it.
  struct ticket {
    const exchange* origin = nullptr;
    /// Retries that are released together start in this order.
    std::uint64_t arrival = 0;
    /// The gaps that the config asks for. They replace those that grow to an hour.
    std::optional<backoff> own_gaps;
    unsigned attempts = 0;
    unsigned doublings = 0;
    std::uint64_t successes_seen = 0;
    /// Set while a retry is in flight.
    std::optional<key> running_at;
    bool is_probe = false;
    instant waiting_since = never;
    /// From a Retry-After, which holds even if the destination returns sooner.
    instant not_before{};
    /// For messages that have an order. Their sender holds their lane, so they only back off.
    retry_timer in_order;
  };

  /// How many retries a destination gets at once, unless its output says otherwise.
  static constexpr std::size_t default_width = 64;

  explicit retry_scheduler(scheduler& loop, std::size_t width = default_width,
                           std::function<instant()> now = clock::now)
      : loop_{&loop}, width_{width}, now_{std::move(now)} {}

  ticket issue(const exchange& origin) { return {&origin, ++serial_}; }
  std::uint64_t next_arrival() { return ++serial_; }

  /// Whether nothing waits or is being retried. Successes need not be recorded then.
  bool idle() const { return destinations_.empty(); }

  /// Returns the destination's last failure if even new messages must wait for it, or else null.
  const failure* blocker(key destination) const;

  void record_success(key destination);

  /// Waits until the messages may be sent. Unless they were `tried`, `last` is their `blocker`.
  /// Returns the failure to end their delivery with, if they are revoked or deferred.
  future<std::optional<error>> wait(ticket& own, failure last, bool tried = true);

  /// Ends a ticket whose last attempt needs no retry.
  void finish(ticket& own, bool accepted);

 private:
  struct waiter {
    ticket* own;
    /// Set to false if the exchange is revoked.
    promise<bool> turn;
  };
  /// Sorts the waiters that are due: first by whether they may be at fault, and then by arrival.
  using rank = std::pair<bool, std::uint64_t>;
  using due_waiters = std::multimap<rank, waiter>;
  using turns = std::vector<promise<bool>>;

  struct destination_state {
    failure last;
    unsigned failures_in_a_row = 0;
    std::uint64_t successes = 0;
    std::size_t running = 0;
    /// How many retries in a row have succeeded, starting with one that was stuck.
    unsigned recoveries = 0;
    /// Whether an untried message has come since the last probe.
    bool has_new_probe = false;
    instant next_probe{};
    backoff probe_gaps{std::chrono::milliseconds{100}, std::chrono::seconds{2}};
    /// Probes take turns, since one may fail for its own reasons.
    rank last_probe;
    std::multimap<instant, waiter> sleeping;
    due_waiters due;

    bool probed() const;
    bool blocks_new_messages() const { return probed() && last.kind != failure_class::rejected; }
    bool has_waiters() const { return !sleeping.empty() || !due.empty(); }
  };

  future<std::optional<error>> wait_in_order(ticket& own, failure last);
  duration record_failure(ticket& own, const failure& last, destination_state& state) const;
  bool has_returned(const ticket& own, destination_state& state) const;
  void end_run(ticket& own);
  /// Starts the destination's retries that may start now, and forgets it if it has none left.
  void release(key destination);
  turns take_turns(key destination, destination_state& state) const;
  static due_waiters::iterator next_probe(destination_state& state);
  void arm();
  void tick();

  scheduler* loop_;
  std::size_t width_;
  std::function<instant()> now_;
  std::unordered_map<key, destination_state> destinations_;
  /// The calls of `release` that are under way. A retry that starts may end at once.
  std::list<key> releasing_;
  std::uint64_t serial_ = 0;
  /// How many waiters an input could revoke.
  std::size_t revocable_ = 0;
  bool armed_ = false;
  /// Lets a pending tick see that the scheduler is gone.
  std::shared_ptr<retry_scheduler*> self_ = std::make_shared<retry_scheduler*>(this);
};

}  // namespace eddy
