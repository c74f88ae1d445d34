#include "plugins/lib/database/client.hpp"

#include <algorithm>

namespace eddy::database {
namespace {

constexpr std::size_t max_queued_requests = 10'000;

/// Resumes after the work that is already due on the loop.
future<void> end_of_turn(scheduler& loop) {
  const promise<void> reached;
  loop.post([reached] { reached.set(); });
  return reached.get_future();
}

const error* temporary_failure(std::span<request* const> group) {
  for (const auto* work : group) {
    if (work->job->origin->abandoned()) continue;
    for (const auto& one : work->queries) {
      if (!one.rows && !one.rows.error().permanent()) return &one.rows.error();
    }
  }
  return nullptr;
}

}  // namespace

client::client(shared_state& shared, const connection_fields& fields, statement what, options how,
               const plugin::host& here)
    : loop_{&here.loop}, statement_{std::move(what)}, options_{how}, status_{shared.status} {
  const std::lock_guard lock{shared.mutex};
  pool_ = shared.connections.lock();
  if (pool_) return;
  status_->open(here.self, here.pipeline);
  pool_ = std::make_shared<pool>(fields, statement_, how.connections, status_);
  shared.connections = pool_;
}

client::~client() {
  // The pool's last owner waits for its threads, which a shard must not do.
  loop_->blocking_pool().post([last = std::move(pool_)]() mutable { last.reset(); });
}

future<void> client::run(request& work) {
  work.queries.resize(work.job->messages.size());
  const promise<void> done;
  auto refusal = status_->failure();
  if (queue_.size() >= max_queued_requests) {
    refusal = error{fault::unavailable, "too many messages wait for the database"};
  }
  if (refusal) {
    work.fail_all(*refusal);
    done.set();
  } else {
    queue_.push_back({&work, done});
    if (!dispatching_) dispatch();
  }
  return done.get_future();
}

detached client::dispatch() {
  const auto alive = shared_from_this();
  dispatching_ = true;
  auto gathering = end_of_turn(*loop_);
  co_await gathering;
  while (!queue_.empty()) {
    auto acquiring = pool_->slots().acquire(*loop_);
    auto slot = co_await acquiring;
    if (!queue_.empty()) send(std::move(slot));
  }
  dispatching_ = false;
}

/// The queries of a group run one after another. So quick ones go together, which saves CPU, and
/// slow ones are spread over the connections.
std::size_t client::next_group_size() const {
  constexpr duration group_time = std::chrono::milliseconds{10};
  const auto quick = static_cast<std::size_t>(group_time / std::max(request_time_, duration{1}));
  const auto share = (queue_.size() + pool_->size() - 1) / pool_->size();
  return std::min({std::max(quick, share), queue_.size(), options_.max_group});
}

detached client::send(semaphore::permit slot) {
  const auto alive = shared_from_this();
  const auto end = queue_.begin() + static_cast<std::ptrdiff_t>(next_group_size());
  std::vector<waiting> taken{queue_.begin(), end};
  queue_.erase(queue_.begin(), end);
  std::vector<request*> group;
  group.reserve(taken.size());
  for (const auto& one : taken) group.push_back(one.work);

  const auto start = clock::now();
  try {
    co_await offload{*loop_, &pool_->threads(),
                     [&] { run_group(group, statement_, [&](auto round) { pool_->run(round); }); }};
  } catch (const std::exception& thrown) {
    for (auto* work : group) work->fail_all({fault::delivery, thrown.what()});
  }
  request_time_ = (clock::now() - start) / std::ssize(group);

  if (const auto* cause = options_.keeps_order ? temporary_failure(group) : nullptr) {
    fail_ordered(*cause, taken);
  }
  for (const auto& one : taken) one.done.set();
  // Parameters outlive `alive`, and so may outlive the pool.
  slot.reset();
}

/// Moves the queued requests that have an order to `ended`. Their host sends them again, after the
/// one that failed.
void client::fail_ordered(const error& cause, std::vector<waiting>& ended) {
  std::erase_if(queue_, [&](const waiting& one) {
    const auto& origin = *one.work->job->origin;
    if (!origin.unattended() || origin.unordered()) return false;
    auto held_back = cause;
    held_back.untried = true;
    one.work->fail_all(held_back);
    ended.push_back(one);
    return true;
  });
}

}  // namespace eddy::database
