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
  check_disk_space();
}

bool journal_worker::try_lock() {
  if (lock_) return true;
  auto held = open_private(path_.string() + ".lock");
  if (::flock(held.get(), LOCK_EX | LOCK_NB) != 0) return false;
  lock_ = std::move(held);
  if (file_) assignments_.recount(file_->queues());
  return true;
}

queue_assignments::queue& journal_worker::queue_of(channel& chan) {
  if (!try_lock()) {
    throw std::runtime_error{"another process is using the journal " + path_.string() +
                             "; give each its own with --data-dir"};
  }
  open();
  if (!chan.queue) chan.queue = file_->queue_for(chan.identity);
  const journal_queue fresh{*chan.queue, chan.identity};
  return assignments_.queues.try_emplace(*chan.queue, queue_assignments::queue{fresh})
      .first->second;
}

result<void> journal_worker::join(const journal::channel_ref& chan) {
  try {
    if (!chan->set_aside_only) {
      queue_of(*chan);
    } else if (std::filesystem::exists(path_)) {
      open();
    }
  } catch (const std::exception& cause) {
    return fail(fault::unavailable, cause.what());
  }
  assignments_.add(chan);
  serve();
  return {};
}

void journal_worker::leave(channel& chan) {
  if (!ended_leases.empty()) commit();
  assignments_.remove(chan);
  // A test's queue is about to be removed, and another queue may then reuse its ID.
  chan.queue.reset();
  discard_test_queues();
  report_unclaimed();
}

void journal_worker::start_fetch(channel& chan, journal_waiter waiter) {
  assignments_.assign_generation(chan);
  chan.pending_fetch = waiter;
}

void journal_worker::watch_unclaimed(metrics::meter meter) {
  unclaimed_meter_ = std::move(meter);
  maintain();
}

void journal_worker::write() {
  for (const auto& one : appends) queue_of(*one.chan);
  file_->transact([this] {
    for (const auto& ended : ended_leases) {
      if (ended.how == lease_end::disposition::delivered) file_->remove(ended.id);
      if (ended.how == lease_end::disposition::set_aside) file_->set_aside(ended.id, ended.failure);
    }
    for (const auto& one : appends) file_->insert(*one.chan->queue, one.content, *one.failure);
  });
  for (const auto& ended : std::exchange(ended_leases, {})) {
    auto& queue = assignments_.queues.at(ended.queue);
    queue.leased = std::max<std::int64_t>(0, queue.leased - 1);
    if (ended.how != lease_end::disposition::returned) --queue.due;
    if (ended.how == lease_end::disposition::delivered) queue.bytes -= ended.size;
    if (ended.how == lease_end::disposition::set_aside) ++queue.set_aside;
  }
  for (const auto& one : appends) {
    auto& queue = assignments_.queues.at(*one.chan->queue);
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
    check_disk_space();
  } catch (const std::exception& cause) {
    record_failure(cause);
    for (const auto& one : appends) {
      *failed_bytes_ = std::max(*failed_bytes_, journal_file::footprint(one.content.size()));
      *one.outcome = fail(fault::unavailable, "journal: " + std::string{cause.what()});
    }
  }
  for (const auto& one : std::exchange(appends, {})) ready_waiters.push_back(one.waiter);
  // If this commit filled the journal, the waiters must see that when they resume.
  update_channels();
}

void journal_worker::record_failure(const std::exception& cause) {
  if (failed_bytes_) return;
  constexpr std::int64_t min_probe_bytes = 65536;
  failed_bytes_ = min_probe_bytes;
  log::write(log::level::error, "the journal cannot be used",
             {{"file", path_.string()}, {"error", cause.what()}});
}

void journal_worker::check_disk_space() {
  std::error_code failed;
  const auto disk = std::filesystem::space(path_, failed);
  disk_low_ = !failed && disk.available < reserved_space(disk.capacity);
}

bool journal_worker::maintain() {
  try {
    if (!file_ && !failed_bytes_ && !std::filesystem::exists(path_)) return false;
    open();
    if (file_->changed_externally()) assignments_.recount(file_->queues());
    for (auto& [id, queue] : assignments_.queues) {
      if (queue.due == 0) continue;
      queue.oldest_ms = file_->oldest_due_ms(id).value_or(0);
      if (queue.reader != nullptr) try_lock();
    }
    check_disk_space();
    discard_test_queues();
    report_unclaimed();
    const bool more = lock_ && file_->reclaim(disk_low_ || failed_bytes_);
    if (failed_bytes_ && try_lock()) {
      file_->probe(*failed_bytes_);
      failed_bytes_.reset();
      log::write(log::level::info, "the journal can be used again", {{"file", path_.string()}});
    }
    return more;
  } catch (const std::exception& cause) {
    record_failure(cause);
    return false;
  }
}

void journal_worker::discard_test_queues() {
  // Committing an ended lease needs its queue, so keep the queues until then.
  if (!ended_leases.empty() || assignments_.finished_test_queues().empty()) return;
  try {
    // If another process holds the lock, it may still be running the test.
    const bool temporary = !lock_;
    if (!try_lock()) return;
    const auto held = temporary ? std::move(lock_) : file_descriptor{};
    for (const auto id : assignments_.finished_test_queues()) {
      file_->remove_queue(id);
      assignments_.queues.erase(id);
    }
  } catch (const std::exception& cause) {
    record_failure(cause);
  }
}

void journal_worker::report_unclaimed() {
  if (!unclaimed_meter_ || !file_) return;
  std::int64_t total = 0;
  try {
    // If another process holds the lock, that process reports the entries.
    const bool temporary = !lock_;
    if (!try_lock()) return unclaimed_meter_.set(0);
    const auto held = temporary ? std::move(lock_) : file_descriptor{};
    for (auto& [id, queue] : assignments_.queues) {
      const bool claimed = assignments_.is_claimed(queue);
      if (claimed != queue.claimed) file_->mark_claimed(id, claimed);
      queue.claimed = claimed;
      const auto count = claimed ? 0 : queue.due + queue.set_aside;
      total += count;
      if (std::exchange(queue.reported_unclaimed, count) >= count) continue;
      log::write(
          log::level::warn,
          "no component claims some journal entries, which are kept; see `eddy journal list`",
          {{"pipeline", queue.identity.pipeline},
           {"component", queue.identity.component},
           {"entries", std::to_string(count)}});
    }
  } catch (const std::exception& cause) {
    record_failure(cause);
  }
  unclaimed_meter_.set(total);
}

/// Leases due entries into `chan.fetched`. Returns true if the fetch is complete, because it has
/// entries or because the channel's reading has ended.
bool journal_worker::lease_entries(channel& chan) {
  constexpr std::size_t max_entries = 256;
  constexpr std::size_t max_bytes = std::size_t{1} << 20U;
  if (chan.stopped) return true;
  bool awaits_hand_over = false;
  for (auto& [id, queue] : assignments_.queues) {
    if (!lock_ || queue.due == 0) continue;
    if (queue.reader != &chan || *queue.revocation) {
      awaits_hand_over |= assignments_.owner_of(queue) == &chan;
    } else if (queue.may_have_more) {
      for (auto& entry : file_->due_after(id, queue.cursor, max_entries, max_bytes)) {
        queue.cursor = entry.id;
        ++queue.leased;
        chan.fetched.push_back({std::move(entry), queue.revocation});
      }
      if (!chan.fetched.empty()) return true;
      queue.may_have_more = false;
    }
  }
  return chan.ends_when_empty && !awaits_hand_over;
}

void journal_worker::serve() {
  assignments_.hand_over();
  for (const auto& chan : assignments_.channels) {
    try {
      if (chan->pending_fetch && lease_entries(*chan))
        ready_waiters.push_back(*std::exchange(chan->pending_fetch, std::nullopt));
    } catch (const std::exception& cause) {
      record_failure(cause);
    }
  }
  update_channels();
}

void journal_worker::update_channels() {
  const char* write_blocker = nullptr;
  if (disk_low_) write_blocker = "the journal's disk is full";
  if (failed_bytes_) write_blocker = "the journal cannot be written";
  assignments_.update_channels(write_blocker);
}

}  // namespace eddy::store
