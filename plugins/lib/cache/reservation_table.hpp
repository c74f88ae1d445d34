#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/message/exchange.hpp"
#include "core/plugin/cache.hpp"

namespace eddy::caching {

using item = plugin::cache_item;

/// Tracks the keys of one cache that are reserved by messages still in flight. Thread-safe.
class reservation_table {
 public:
  /// What happened when an exchange tried to reserve a key.
  enum class reservation_status : std::uint8_t {
    reserved,    ///< The exchange now holds the key.
    duplicate,   ///< The key is held by a message whose outcome this message may share.
    unreserved,  ///< The message proceeds without a new reservation.
  };

  /// Registers an exchange, which is required before it reserves keys. Returns false if it is
  /// already registered.
  bool add_holder(const exchange& origin);
  /// Unregisters an exchange and ends its reservations. `origin` may already be destroyed.
  void remove_holder(const exchange* origin);
  bool has_holders() const;

  /// Reserves all the free keys, and returns a status for each item. If `origin` must first wait
  /// for another holder, reserves nothing and returns that key: poll `still_waits`, then call
  /// `stop_waiting`. With `may_repeat`, a key that `origin` reserved earlier is not a duplicate.
  tl::expected<std::vector<reservation_status>, std::string> try_reserve(
      const exchange& origin, std::span<const item> wanted, bool may_repeat);
  bool still_waits(const exchange& origin, const std::string& key);
  void stop_waiting(const exchange& origin, const std::string& key);

  /// Makes the reservation visible to readers if `is_new`. Otherwise the cache already has the key,
  /// and the reservation ends.
  void resolve(const exchange& origin, const std::string& key, bool is_new);
  /// Changes the item that the key's reservation will store. Does nothing if there is none.
  void update(std::string_view key, std::string_view content, std::optional<duration> ttl);
  /// Ends the key's reservation, whoever holds it.
  void cancel(std::string_view key);

  /// Returns the content of the key's reservation, if it has a visible one.
  std::optional<std::string> content(std::string_view key) const;
  /// Returns the items of the exchange's visible reservations.
  std::vector<item> held_by(const exchange* origin) const;
  /// Returns the key of each visible reservation, with the ID of the exchange that holds it.
  std::vector<std::pair<std::string, request_id>> all_held() const;

 private:
  struct reservation {
    const exchange* holder;
    item wanted;
    /// False until `resolve` confirms that the cache does not already have the key.
    bool visible = false;
  };
  struct holder_state {
    request_id id;
    bool is_input;
    std::set<std::string> keys;
    std::multiset<std::string> awaited;
  };

  bool must_wait(const exchange& origin, const std::string& key) const;
  bool shares_outcome(const exchange& origin, const exchange* holder) const;
  /// Returns true if `from` waits for `to`, directly or through other holders.
  bool waits_for(const exchange* from, const exchange* to) const;
  void erase(std::string_view key);

  mutable std::mutex mutex_;
  std::map<std::string, reservation, std::less<>> reservations_;
  std::map<const exchange*, holder_state> holders_;
};

}  // namespace eddy::caching
