#include <algorithm>

#include "core/telemetry/log.hpp"
#include "store/damage.hpp"
#include "store/journal_worker.hpp"

namespace eddy::store {
namespace {

/// The limits of one fetch. They apply to deferred and to waiting entries separately, so that
/// neither can starve the other.
constexpr std::size_t max_fetched_entries = 256;
constexpr std::size_t max_fetched_bytes = std::size_t{1} << 20U;

bool is_deferral(const lease_report& report) {
  const auto* ended = std::get_if<lease_end>(&report);
  return ended != nullptr && ended->how == lease_end::disposition::deferred;
}

}  // namespace

void journal_worker::start_fetch(channel& chan, journal_waiter waiter) {
  assignments_.assign_generation(chan);
  chan.pending_fetch = waiter;
  to_serve_.insert(&chan);
}

void journal_worker::interrupt_fetch(channel& chan) {
  if (const auto waiter = std::exchange(chan.pending_fetch, std::nullopt)) {
    ready_waiters.push_back(*waiter);
  }
}

void journal_worker::stop(channel& chan) {
  assignments_.stop(chan);
  if (chan.pending_fetch) to_serve_.insert(&chan);
}

void journal_worker::end_when_empty(channel& chan, bool retired) {
  chan.ends_when_empty = true;
  chan.retired = retired;
  if (chan.pending_fetch) to_serve_.insert(&chan);
}

instant journal_worker::next_try() const {
  if (next_tries_.empty()) return never;
  // The wall clock can jump, so do not trust it for long.
  const auto wait = std::min<std::int64_t>(next_tries_.begin()->first - unix_milliseconds(), 1000);
  return from_now(std::chrono::milliseconds{wait});
}

duration journal_worker::report_delay() const {
  // The next suspect waits for this one's commit.
  return std::chrono::milliseconds{crashes_ && crashes_->has_suspect_in_flight() ? 0 : 20};
}

void journal_worker::serve() {
  while (!next_tries_.empty() && next_tries_.begin()->first <= unix_milliseconds()) {
    assignments_.touch(next_tries_.extract(next_tries_.begin()).value().second);
  }
  settle();
  for (auto* chan : std::exchange(to_serve_, {})) {
    if (!chan->pending_fetch) continue;
    bool complete = false;
    try {
      with_salvage([&] { complete = lease_entries(*chan); });
    } catch (const std::exception& cause) {
      record_failure(cause);
      complete = !chan->fetched.empty();
    }
    if (complete) ready_waiters.push_back(*std::exchange(chan->pending_fetch, std::nullopt));
  }
  if (crashes_) crashes_->flush();
  // Leasing may have set entries aside.
  settle();
}

bool journal_worker::lease_entries(channel& chan) {
  if (chan.stopped) return true;
  if (chan.rewinding) return false;
  if (chan.queues.empty()) return chan.ends_when_empty;
  const auto has_entries = [&](std::int64_t id) { return assignments_.queues.at(id).due != 0; };
  if (!lock_ && !(std::ranges::any_of(chan.queues, has_entries) && try_lock())) {
    return chan.ends_when_empty;
  }
  open();
  bool expects_more = false;
  for (const auto id : chan.queues) {
    auto& from = assignments_.queues.at(id);
    if (from.reader != &chan || from.revoked) {
      expects_more |= from.owner == &chan && from.due != 0;
      continue;
    }
    // One entry may fail for ever, and an operator may send others again meanwhile.
    expects_more |= chan.retired && !from.leases.empty();
    if (from.deferred == 0 && !from.may_have_more) continue;
    held_back_.erase(id);
    if (from.deferred != 0) lease_deferred(from, chan);
    lease_waiting(from, chan);
    if (!chan.fetched.empty()) return true;
    expects_more |= from.deferred != 0 || held_back_.contains(id);
  }
  return chan.ends_when_empty && !expects_more && std::ranges::none_of(reports, is_deferral);
}

void journal_worker::lease_deferred(queue& from, channel& chan) {
  const auto now = unix_milliseconds();
  std::vector<std::int64_t> due;
  file_->for_each_deferred(from.id, [&](std::int64_t id, std::int64_t next_try_ms) {
    if (from.leases.contains(id)) return true;
    const bool takes = next_try_ms <= now && due.size() < max_fetched_entries;
    if (takes) {
      due.push_back(id);
    } else {
      next_tries_.emplace(next_try_ms, from.id);
    }
    return takes;
  });
  std::size_t bytes = 0;
  for (const auto id : due) {
    auto entry = file_->find(from.id, id, true);
    // Another process may just have dropped it.
    if (!entry) continue;
    bytes += entry->content.size();
    if (lease_one(std::move(*entry), from, chan) && bytes >= max_fetched_bytes) {
      next_tries_.emplace(now, from.id);
      return;
    }
  }
}

void journal_worker::lease_waiting(queue& from, channel& chan) {
  // Suspects go one at a time, so reading a whole batch for each would be wasted.
  std::size_t count = from.suspect_waits ? 2 : max_fetched_entries;
  for (const auto before = chan.fetched.size(); from.may_have_more && chan.fetched.size() == before;
       count = max_fetched_entries) {
    auto entries = file_->waiting_after(from.id, from.cursor, count, max_fetched_bytes);
    from.may_have_more = !entries.empty();
    for (auto& entry : entries) {
      // The damage may be to the ID.
      const auto position = entry.damaged ? from.cursor : entry.id;
      // After a rewind, some entries are leased already.
      from.suspect_waits =
          !from.leases.contains(entry.id) && !lease_one(std::move(entry), from, chan);
      if (from.suspect_waits) return;
      from.cursor = position;
    }
  }
}

bool journal_worker::lease_one(journal_entry&& entry, queue& from, channel& chan) {
  if (!crashes_) crashes_.emplace(leases_path());
  if (entry.damaged || crashes_->is_blamed(entry.id)) {
    set_aside(entry, from, entry.damaged ? damaged_entry_error : crash_counts::error);
    crashes_->finish(entry.id);
    return true;
  }
  if (!crashes_->try_start(entry.id, !from.leases.empty(), clock::now())) {
    held_back_.insert(from.id);
    return false;
  }
  auto revocation = from.leases[entry.id] = std::make_shared<std::atomic<bool>>(false);
  chan.fetched.push_back({std::move(entry), std::move(revocation)});
  return true;
}

void journal_worker::set_aside(const journal_entry& entry, const queue& from,
                               std::string_view why) {
  transact([&] {
    const bool found = entry.queue == from.id && file_->amend(from.id, entry.id, [&](auto& stored) {
      stored.state = entry_state::set_aside;
      stored.failure = why;
    });
    if (!found && entry.damaged) throw damage{"an entry is out of order"};
  });
  log::write(log::level::error, "moving a message aside in the journal; see `eddy journal list`",
             {{"pipeline", from.identity.pipeline},
              {"component", from.identity.component},
              {"entry", std::to_string(entry.id)},
              {"error", std::string{why}}});
}

void journal_worker::close_leases() {
  for (const auto& report : std::exchange(reports, {})) {
    if (const auto* failed = std::get_if<lease_failure>(&report)) crashes_->clear(failed->id);
    if (const auto* asked = std::get_if<rewind_request>(&report)) rewind(*asked->chan);
    const auto* ended = std::get_if<lease_end>(&report);
    if (ended == nullptr) continue;
    crashes_->finish(ended->id);
    const auto found = assignments_.queues.find(ended->queue);
    if (found == assignments_.queues.end()) continue;
    found->second.leases.erase(ended->id);
    assignments_.touch(ended->queue);
  }
  for (const auto id : held_back_) assignments_.touch(id);
  if (crashes_) crashes_->flush();
}

void journal_worker::rewind(channel& chan) {
  for (const auto id : chan.queues) {
    auto& from = assignments_.queues.at(id);
    if (from.reader != &chan) continue;
    from.cursor = 0;
    from.may_have_more = true;
  }
  chan.rewinding = false;
  if (chan.pending_fetch) to_serve_.insert(&chan);
}

}  // namespace eddy::store
