#include "store/journal_worker.hpp"

#include <algorithm>

#include <sys/file.h>

#include "core/base/time.hpp"
#include "core/telemetry/log.hpp"
#include "store/data_dir.hpp"
#include "store/disk_space.hpp"

namespace eddy::store {

void journal_worker::open() {
  if (file_) return;
  auto& opened = file_.emplace(path_);
  assignments_.recount(opened.queues());
  look_at_disk();
}

bool journal_worker::try_lock() {
  if (lock_) return true;
  auto held = open_private(path_.string() + ".lock");
  if (::flock(held.get(), LOCK_EX | LOCK_NB) != 0) return false;
  lock_ = std::move(held);
  if (file_) assignments_.recount(file_->queues());
  return true;
}

queue_assignments::queue& journal_worker::queue_of(channel& user) {
  if (!try_lock()) {
    throw std::runtime_error{"another process is using the journal " + path_.string() +
                             "; give each its own with --data-dir"};
  }
  open();
  if (!user.queue) user.queue = file_->queue_for(user.identity);
  const journal_queue fresh{*user.queue, user.identity};
  return assignments_.queues.try_emplace(*user.queue, queue_assignments::queue{fresh})
      .first->second;
}

result<void> journal_worker::join(const journal::channel_ref& user) {
  try {
    if (!user->occasional) {
      queue_of(*user);
    } else if (std::filesystem::exists(path_)) {
      open();
    }
  } catch (const std::exception& cause) {
    return fail(fault::unavailable, cause.what());
  }
  assignments_.add(user);
  serve();
  return {};
}

void journal_worker::leave(channel& user) {
  if (!ended_leases.empty()) commit();
  assignments_.remove(user);
  // The ID of a queue that is discarded may go to another.
  user.queue.reset();
  discard_ended_tests();
  report_unclaimed();
}

void journal_worker::start_fetch(channel& user, journal_waiter waiter) {
  assignments_.admit_reader(user);
  user.reader = waiter;
}

void journal_worker::audit(metrics::meter meter) {
  unclaimed_meter_ = std::move(meter);
  maintain();
}

void journal_worker::write() {
  for (const auto& one : appends) queue_of(*one.user);
  file_->transact([this] {
    for (const auto& ended : ended_leases) {
      if (ended.how == lease_end::fate::delivered) file_->remove(ended.id);
      if (ended.how == lease_end::fate::set_aside) file_->set_aside(ended.id, ended.failure);
    }
    for (const auto& one : appends) file_->insert(*one.user->queue, one.content, *one.failure);
  });
  for (const auto& ended : std::exchange(ended_leases, {})) {
    auto& queue = assignments_.queues.at(ended.queue);
    queue.on_lease = std::max<std::int64_t>(0, queue.on_lease - 1);
    if (ended.how != lease_end::fate::returned) --queue.due;
    if (ended.how == lease_end::fate::delivered) queue.bytes -= ended.size;
    if (ended.how == lease_end::fate::set_aside) ++queue.set_aside;
  }
  for (const auto& one : appends) {
    auto& queue = assignments_.queues.at(*one.user->queue);
    if (*one.failure) {
      ++queue.set_aside;
    } else if (queue.due++ == 0) {
      queue.oldest_ms = unix_milliseconds();
    }
    queue.bytes += journal_file::footprint(one.content.size());
    queue.may_have_more = true;
  }
}

void journal_worker::commit() {
  try {
    write();
    look_at_disk();
  } catch (const std::exception& cause) {
    note_failure(cause);
    for (const auto& one : appends) {
      *failed_bytes_ = std::max(*failed_bytes_, journal_file::footprint(one.content.size()));
      *one.outcome = fail(fault::unavailable, "journal: " + std::string{cause.what()});
    }
  }
  for (const auto& one : std::exchange(appends, {})) done.push_back(one.waiter);
  // A caller who hears of this commit must find the journal full, if it is.
  publish();
}

void journal_worker::note_failure(const std::exception& cause) {
  if (failed_bytes_) return;
  constexpr std::int64_t least_probe = 65536;
  failed_bytes_ = least_probe;
  log::write(log::level::error, "the journal cannot be used",
             {{"file", path_.string()}, {"error", cause.what()}});
}

void journal_worker::look_at_disk() {
  std::error_code failed;
  const auto disk = std::filesystem::space(path_, failed);
  disk_low_ = !failed && disk.available < reserved_space(disk.capacity);
}

bool journal_worker::maintain() {
  try {
    if (!file_ && !failed_bytes_ && !std::filesystem::exists(path_)) return false;
    open();
    if (file_->changed_elsewhere()) assignments_.recount(file_->queues());
    for (auto& [id, queue] : assignments_.queues) {
      if (queue.due == 0) continue;
      queue.oldest_ms = file_->oldest_due_ms(id).value_or(0);
      if (queue.reader != nullptr) try_lock();
    }
    look_at_disk();
    discard_ended_tests();
    report_unclaimed();
    const bool more = lock_ && file_->reclaim(disk_low_ || failed_bytes_);
    if (failed_bytes_ && try_lock()) {
      file_->probe(*failed_bytes_);
      failed_bytes_.reset();
      log::write(log::level::info, "the journal can be used again", {{"file", path_.string()}});
    }
    return more;
  } catch (const std::exception& cause) {
    note_failure(cause);
    return false;
  }
}

void journal_worker::discard_ended_tests() {
  // Loans that are yet to be recorded need their queues.
  if (!ended_leases.empty() || assignments_.left_by_tests().empty()) return;
  try {
    // Another process that has the journal may still be running the test.
    const bool borrowed = !lock_;
    if (!try_lock()) return;
    const auto held = borrowed ? std::move(lock_) : file_descriptor{};
    for (const auto id : assignments_.left_by_tests()) {
      file_->remove_queue(id);
      assignments_.queues.erase(id);
    }
  } catch (const std::exception& cause) {
    note_failure(cause);
  }
}

void journal_worker::report_unclaimed() {
  if (!unclaimed_meter_ || !file_) return;
  std::int64_t total = 0;
  try {
    // Entries that another process is delivering are its own business.
    const bool borrowed = !lock_;
    if (!try_lock()) return unclaimed_meter_.set(0);
    const auto held = borrowed ? std::move(lock_) : file_descriptor{};
    for (auto& [id, queue] : assignments_.queues) {
      const bool claimed = assignments_.is_claimed(queue);
      if (claimed != queue.claimed) file_->mark_claimed(id, claimed);
      queue.claimed = claimed;
      const auto count = claimed ? 0 : queue.due + queue.set_aside;
      total += count;
      if (std::exchange(queue.reported, count) >= count) continue;
      log::write(
          log::level::warn,
          "no component claims some journal entries, which are kept; see `eddy journal list`",
          {{"pipeline", queue.owner.pipeline},
           {"component", queue.owner.component},
           {"entries", std::to_string(count)}});
    }
  } catch (const std::exception& cause) {
    note_failure(cause);
  }
  unclaimed_meter_.set(total);
}

/// Fills `user.fetched`. Returns whether its fetch is answered.
bool journal_worker::lend(channel& user) {
  constexpr std::size_t max_entries = 256;
  constexpr std::size_t max_bytes = std::size_t{1} << 20U;
  if (user.stopped) return true;
  bool awaits_hand_over = false;
  for (auto& [id, queue] : assignments_.queues) {
    if (!lock_ || queue.due == 0) continue;
    if (queue.reader != &user || *queue.revocation) {
      awaits_hand_over |= assignments_.owner_of(queue) == &user;
    } else if (queue.may_have_more) {
      for (auto& entry : file_->due_after(id, queue.cursor, max_entries, max_bytes)) {
        queue.cursor = entry.id;
        ++queue.on_lease;
        user.fetched.push_back({std::move(entry), queue.revocation});
      }
      if (!user.fetched.empty()) return true;
      queue.may_have_more = false;
    }
  }
  return user.ends_when_empty && !awaits_hand_over;
}

void journal_worker::serve() {
  assignments_.hand_over();
  for (const auto& user : assignments_.channels) {
    try {
      if (user->reader && lend(*user)) done.push_back(*std::exchange(user->reader, std::nullopt));
    } catch (const std::exception& cause) {
      note_failure(cause);
    }
  }
  publish();
}

void journal_worker::publish() {
  const char* obstacle = nullptr;
  if (disk_low_) obstacle = "the journal's disk is full";
  if (failed_bytes_) obstacle = "the journal cannot be written";
  assignments_.publish(obstacle);
}

}  // namespace eddy::store
