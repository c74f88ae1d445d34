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

namespace eddy::caching {

struct item {
  std::string key;
  std::string content;
  std::optional<duration> ttl;
};

/// The keys of one cache whose messages are still on their way. Safe from any thread.
class reservation_table {
 public:
  enum class standing : std::uint8_t {
    claimed,
    duplicate,   ///< Of a message whose fate it may share.
    unreserved,  ///< Another claim stays, but this message goes through as well.
  };

  /// An exchange must be enlisted to take keys. False if it is already.
  bool enlist(const exchange& origin);
  /// Ends all its claims. It need not exist any more.
  void dismiss(const exchange* origin);

  /// Takes all the free keys, and tells how each stands. Or it takes none, and gives one that
  /// `origin` must wait for with `still_waits`. With `may_repeat`, its own earlier claims are no
  /// duplicates.
  tl::expected<std::vector<standing>, std::string> take(const exchange& origin,
                                                        std::span<const item> wanted,
                                                        bool may_repeat);
  bool still_waits(const exchange& origin, const std::string& key);
  void stop_waiting(const exchange& origin, const std::string& key);

  /// Ends a claim on a key that the cache has already, or else lets readers see it.
  void resolve(const exchange& origin, const std::string& key, bool is_new);
  /// Changes what a claim would store, if there is one.
  void update(std::string_view key, std::string_view content, std::optional<duration> ttl);
  /// Ends the claim on a key, whoever has it.
  void cancel(std::string_view key);

  std::optional<std::string> content(std::string_view key) const;
  std::vector<item> held_by(const exchange* origin) const;

 private:
  struct reservation {
    const exchange* holder;
    item wanted;
    bool visible = false;
  };
  struct holder_state {
    bool is_input;
    std::set<std::string> keys;
    std::multiset<std::string> awaited;
  };

  bool must_wait(const exchange& origin, const std::string& key) const;
  bool shares_outcome(const exchange& origin, const exchange* holder) const;
  bool waits_for(const exchange* from, const exchange* to) const;
  void erase(std::string_view key);

  mutable std::mutex mutex_;
  std::map<std::string, reservation, std::less<>> reservations_;
  std::map<const exchange*, holder_state> holders_;
};

}  // namespace eddy::caching
