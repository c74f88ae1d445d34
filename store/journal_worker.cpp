#include "store/journal_worker.hpp"

#include <algorithm>

#include "core/base/time.hpp"
#include "core/telemetry/log.hpp"
#include "store/damage.hpp"
#include "store/disk_space.hpp"
#include "store/journal_locks.hpp"
#include "store/journal_salvage.hpp"

namespace eddy::store {

void journal_worker::open() {
  if (file_) return;
  file_.emplace(path_);
  try {
    reload();
  } catch (const std::exception&) {
    file_.reset();
    throw;
  }
  check_disk_space();
}

void journal_worker::reload() {
  assignments_.recount(file_->queues());
  for (const auto& [id, state] : assignments_.queues) {
    for (const auto& [entry, revocation] : state.leases) {
      if (!file_->find(id, entry, false)) *revocation = true;
    }
  }
}

bool journal_worker::try_lock() {
  if (lock_) return true;
  lock_ = try_lock_delivery(path_);
  if (lock_ && file_) reload();
  return static_cast<bool>(lock_);
}

void journal_worker::lock() {
  if (try_lock()) return;
  throw std::runtime_error{"another process is using the journal " + path_.string() +
                           "; give each its own with --data-dir"};
}

void journal_worker::with_salvage(const std::function<void()>& work) {
  try {
    return work();
  } catch (const std::exception& cause) {
    if (!is_damage(cause) || clock::now() < next_salvage_) throw;
    salvage_file(cause);
  }
  work();
}

void journal_worker::salvage_file(const std::exception& cause) {
  using namespace std::chrono_literals;
  log::write(log::level::error, "the journal is damaged; salvaging it",
             {{"file", path_.string()}, {"error", cause.what()}});
  next_salvage_ = from_now(5s);
  file_.reset();
  lock();
  const auto report = salvage(path_, false);
  next_salvage_ = {};
  log::write(report.kept.empty() ? log::level::warn : log::level::error, "salvaged the journal",
             {{"file", path_.string()},
              {"intact", std::to_string(report.intact)},
              {"set_aside", std::to_string(report.damaged)},
              {"lost", std::to_string(report.lost) + (report.loss_is_known ? "" : " or more")},
              {"damaged_file", report.kept.string()}});
  open();
  for (const auto& [id, count] : report.lost_by_queue) assignments_.queues.at(id).lost += count;
}

void journal_worker::restore_if_unlinked() {
  if (!file_ || !file_->is_unlinked()) return;
  // A process that has delivered nothing holds nothing to restore.
  if (!lock_ && !failed_bytes_) return file_.reset();
  if (!std::exchange(restoring_, true)) {
    log::write(log::level::error, "the journal's file was removed; writing it again",
               {{"file", path_.string()}});
  }
  // The open file still holds every entry. The lock's file may be gone with it.
  lock_ = file_descriptor{};
  lock_ = try_lock_delivery(path_);
  if (!lock_) throw std::runtime_error{"it was removed, and another process now uses its path"};
  file_->write_replacement();
  restoring_ = false;
  file_.reset();
  if (crashes_) crashes_->reopen(leases_path());
  open();
}

void journal_worker::prepare_queue(channel& chan) {
  lock();
  open();
  if (chan.queue) return;
  chan.queue = file_->queue_for(chan.identity);
  assignments_.find_or_add(*chan.queue, chan.identity);
}

result<void> journal_worker::join(const journal::channel_ref& chan) {
  try {
    with_salvage([&] {
      restore_if_unlinked();
      if (!chan->set_aside_only) {
        prepare_queue(*chan);
      } else if (std::filesystem::exists(path_)) {
        open();
      }
    });
  } catch (const std::exception& cause) {
    return fail(fault::unavailable, cause.what());
  }
  assignments_.add(chan);
  serve();
  return {};
}

void journal_worker::leave(channel& chan) {
  if (!reports.empty()) commit();
  for (const auto id : chan.queues) {
    const auto& state = assignments_.queues.at(id);
    if (state.reader != &chan || !crashes_) continue;
    for (const auto& [entry, revocation] : state.leases) crashes_->finish(entry);
    crashes_->flush();
  }
  assignments_.remove(chan);
  to_serve_.erase(&chan);
  // A test's queue is about to be removed, and another queue may then reuse its ID.
  chan.queue.reset();
  try {
    discard_test_queues();
    report_unclaimed();
  } catch (const std::exception& cause) {
    record_failure(cause);
  }
}

void journal_worker::watch_unclaimed(metrics::meter meter) {
  unclaimed_meter_ = std::move(meter);
  maintain();
}

void journal_worker::transact(const std::function<void()>& changes) {
  for (const auto& [id, totals] : file_->transact(changes)) {
    assignments_.set_totals(assignments_.queues.at(id), totals);
  }
}

void journal_worker::write_report(const lease_report& report) {
  using disposition = lease_end::disposition;
  if (std::holds_alternative<rewind_request>(report)) return;
  if (const auto* chan = std::get_if<journal::channel_ref>(&report)) {
    for (const auto id : (*chan)->queues) file_->retry_deferred(id);
  } else if (const auto* failed = std::get_if<lease_failure>(&report)) {
    file_->amend(failed->queue, failed->id, [&](journal_entry& entry) {
      entry.failure = failed->failure;
      entry.attempts = failed->attempts;
    });
  } else if (const auto& ended = std::get<lease_end>(report); ended.how == disposition::delivered) {
    file_->remove(ended.queue, ended.id, ended.size);
  } else if (ended.how != disposition::returned || ended.progress || ended.remaining) {
    if (ended.remaining) file_->replace_content(ended.queue, ended.id, *ended.remaining);
    file_->amend(ended.queue, ended.id, [&](journal_entry& entry) {
      if (ended.progress) entry.progress = *ended.progress;
      if (ended.how == disposition::returned) return;
      entry.state =
          ended.how == disposition::deferred ? entry_state::deferred : entry_state::set_aside;
      entry.failure = ended.failure;
      entry.attempts = std::max({entry.attempts, ended.attempts, std::int64_t{1}});
      entry.next_try_ms = ended.next_try_ms;
    });
  }
}

void journal_worker::write() {
  for (const auto& one : appends) prepare_queue(*one.chan);
  // A channel that has never had an entry may ask for a retry, and must not create the file.
  if (!lock_ && !crashes_) return;
  open();
  transact([this] {
    for (const auto& report : reports) write_report(report);
    for (const auto& one : appends) {
      file_->insert(*one.chan->queue, one.content, *one.failure, one.progress);
    }
  });
  for (const auto& one : appends) assignments_.queues.at(*one.chan->queue).may_have_more = true;
}

void journal_worker::commit() {
  try {
    with_salvage([this] { write(); });
    close_leases();
    // The commit's totals show what another process has dropped, so revoke those leases with it.
    with_salvage([this] {
      if (file_ && file_->changed_externally()) reload();
    });
    // This comes after the write, so that nothing in a removed file is ever acknowledged.
    restore_if_unlinked();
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
  settle();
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
  bool more = false;
  try {
    if (!file_ && !failed_bytes_ && !std::filesystem::exists(path_)) return false;
    restore_if_unlinked();
    with_salvage([&] { more = maintain_file(); });
  } catch (const std::exception& cause) {
    record_failure(cause);
  }
  return more;
}

bool journal_worker::maintain_file() {
  open();
  if (file_->changed_externally()) reload();
  for (auto& [id, state] : assignments_.queues) {
    if (state.due == 0) continue;
    state.oldest_ms = file_->oldest_due_ms(id).value_or(0);
    assignments_.touch(id);
    // Some damage hides rows without an error from SQLite.
    if (!state.may_have_more && state.due - state.deferred > std::ssize(state.leases)) {
      file_->verify_count(id);
    }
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
}

void journal_worker::discard_test_queues() {
  // Committing an ended lease needs its queue, so keep the queues until then.
  if (!file_ || !reports.empty() || assignments_.finished_test_queues().empty()) return;
  // If another process holds the lock, it may still be running the test.
  const bool temporary = !lock_;
  if (!try_lock()) return;
  const auto held = temporary ? std::move(lock_) : file_descriptor{};
  for (const auto id : assignments_.finished_test_queues()) {
    file_->remove_queue(id);
    assignments_.erase(id);
  }
}

void journal_worker::report_unclaimed() {
  if (!unclaimed_meter_ || !file_) return;
  // If another process holds the lock, that process reports the entries.
  const bool temporary = !lock_;
  if (!try_lock()) return unclaimed_meter_.set(0);
  const auto held = temporary ? std::move(lock_) : file_descriptor{};
  std::int64_t total = 0;
  for (auto& [id, state] : assignments_.queues) {
    const bool claimed = state.is_claimed();
    if (claimed != state.claimed) file_->mark_claimed(id, claimed);
    state.claimed = claimed;
    const auto count = claimed ? 0 : state.due + state.set_aside;
    total += count;
    if (std::exchange(state.reported_unclaimed, count) >= count) continue;
    log::write(log::level::warn,
               "no component claims some journal entries, which are kept; see `eddy journal list`",
               {{"pipeline", state.identity.pipeline},
                {"component", state.identity.component},
                {"entries", std::to_string(count)}});
  }
  unclaimed_meter_.set(total);
}

void journal_worker::settle() {
  assignments_.settle(to_serve_);
  const char* write_blocker = nullptr;
  if (disk_low_) write_blocker = "the journal's disk is full";
  if (failed_bytes_) write_blocker = "the journal cannot be written";
  assignments_.set_write_blocker(write_blocker);
}

}  // namespace eddy::store
