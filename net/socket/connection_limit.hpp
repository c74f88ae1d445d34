#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/fair_budget.hpp"
#include "core/base/usage_counter.hpp"

namespace eddy::net {

/// Raises the process's limit on file descriptors as far as allowed, and returns it.
std::size_t raise_descriptor_limit();

/// Returns the ID under which an address shares budgets. All of an IPv6 /64 is one client, since
/// one host may use any address in it.
std::uint32_t client_id(std::string_view ip);

class connection_limit;

/// One connection's place in the `connection_limit`. A default slot is under no limit.
class connection_slot {
 public:
  /// Counts the connection for `route`. A spare slot must become a regular one for that. Returns
  /// false if there is no room for it.
  bool assign(std::uint32_t route);

  /// Counts the connection for this client from the next `assign` on. A proxy's connection serves
  /// many.
  void set_client(std::uint32_t client) { user_.client = client; }

  /// Returns a slot of `count` connections for the same user, or nothing if there is no room.
  std::optional<connection_slot> another(std::size_t count) const;

  budget_user user() const { return user_; }
  bool spare() const { return spare_.amount() != 0; }

  /// Whether nearly all connections are in use.
  bool room_is_short() const;
  /// Whether the route and the client each hold no more than their share of the connections.
  fair_budget::standing standing() const;

 private:
  friend connection_limit;

  connection_limit* limit_ = nullptr;
  budget_user user_;
  fair_budget::reservation regular_;
  usage_counter::reservation spare_;
};

/// Shares the process's file descriptors among callers. Thread-safe.
///
/// A regular slot allows for two descriptors, since the caller may need an upstream connection.
/// eddy learns a connection's route only by reading from it, so there are also a few spare slots.
/// One of those is enough to answer a probe, or to respond with 503.
class connection_limit {
 public:
  explicit connection_limit(std::size_t descriptors);

  /// The number of regular slots, without the reserve.
  std::size_t capacity() const { return size_.limit; }
  bool full() const { return regular_.used() >= size_.limit; }
  bool room_is_short() const { return regular_.used() >= size_.limit - size_.limit / 8; }

  std::optional<connection_slot> take_regular(std::uint32_t client);
  std::optional<connection_slot> take_spare(std::uint32_t client);

 private:
  friend connection_slot;

  connection_slot slot_for(std::uint32_t client);

  budget_size size_;
  std::size_t max_spare_;
  fair_budget regular_;
  usage_counter spare_;
};

}  // namespace eddy::net
