#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugins/lib/cache/reservation_table.hpp"
#include "plugins/lib/redis/client.hpp"

namespace eddy::redis {

/// Shows other processes which keys of a cache this one has reserved.
///
/// A lease is a value under the reserved key itself: a mark, the holder's ID, and the content to be
/// stored. It expires unless it is renewed, so the keys of a process that dies become free again.
class leases : public std::enable_shared_from_this<leases> {
 public:
  leases(std::shared_ptr<const client> server, std::shared_ptr<caching::reservation_table> table,
         std::string prefix, duration lifetime);

  /// Returns a stored value's content, which for a lease is what it will store.
  static std::string_view content_of(std::string_view stored);
  static bool looks_like_lease(std::string_view content);

  /// Returns a command that takes the free keys among the first `count` of `wanted`, and only looks
  /// at the others. Its reply has a 1 for each key that is not stored, and a 0 for each that is. If
  /// it `defers`, and another holder has a lease on one of the first, it takes none and returns
  /// nil.
  command take(std::span<const caching::item* const> wanted, std::size_t count, request_id holder,
               bool defers) const;

  /// Renews the leases of all the table's reservations, for as long as it has any.
  void keep_alive(scheduler& loop);

  /// Ends the leases, and stores the items if they were `delivered`. Each item's `ttl` is final. If
  /// Redis is down, this fails, and goes on trying in the background for a while.
  future<result<void>> end(std::span<const caching::item> items, request_id holder, bool delivered,
                           scheduler& loop);
  /// Frees the keys soon. Safe from any thread.
  void end_later(std::span<const caching::item> items, request_id holder);

 private:
  /// A command that ends leases, and that Redis has not confirmed yet.
  struct ending {
    command request;
    instant give_up_at;
  };

  command end_command(std::span<const caching::item> items, request_id holder,
                      bool delivered) const;
  void queue(ending late);
  void schedule(scheduler& loop);
  void tick(scheduler& loop);
  void renew(scheduler& loop) const;
  static detached retry(std::shared_ptr<leases> self, ending late, scheduler& loop);

  std::shared_ptr<const client> server_;
  std::shared_ptr<caching::reservation_table> table_;
  std::string prefix_;
  duration lifetime_;

  std::mutex mutex_;
  bool ticking_ = false;
  instant next_renewal_;
  std::vector<ending> endings_;
};

}  // namespace eddy::redis
