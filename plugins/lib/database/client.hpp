#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "core/plugin/host.hpp"
#include "plugins/lib/database/group.hpp"
#include "plugins/lib/database/pool.hpp"

namespace eddy::database {

/// What a component's prototype and its running copies share.
struct shared_state {
  std::shared_ptr<health> status = std::make_shared<health>();
  std::mutex mutex;
  /// Only running copies own the pool, so reading a config starts nothing.
  std::weak_ptr<pool> connections;
};

/// One running copy's queue for its database. The requests that arrive in one turn of the loop, or
/// while every connection is busy, go as one group.
class client : public std::enable_shared_from_this<client> {
 public:
  struct options {
    std::size_t connections = 1;
    std::size_t max_group = 1024;
    /// Whether a request must not pass an earlier one that failed. This needs one connection.
    bool keeps_order = false;
  };

  client(shared_state& shared, const connection_fields& fields, statement what, options how,
         const plugin::host& here);
  client(const client&) = delete;
  client& operator=(const client&) = delete;
  ~client();

  /// Fills in `work.queries`. Another thread reads the delivery until then.
  future<void> run(request& work);

 private:
  struct waiting {
    request* work;
    promise<void> done;
  };

  detached dispatch();
  detached send(semaphore::permit slot);
  std::size_t next_group_size() const;
  void fail_ordered(const error& cause, std::vector<waiting>& ended);

  scheduler* loop_;
  statement statement_;
  options options_;
  std::shared_ptr<health> status_;
  std::shared_ptr<pool> pool_;
  std::deque<waiting> queue_;
  bool dispatching_ = false;
  /// How long a request of the last group took. Until one has run, they count as slow.
  duration request_time_ = std::chrono::seconds{1};
};

}  // namespace eddy::database
