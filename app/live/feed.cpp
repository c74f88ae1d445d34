#include "app/live/feed.hpp"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "app/admin/router.hpp"
#include "app/archive/filter.hpp"
#include "app/live/record.hpp"
#include "app/mapping_flag.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

constexpr duration watch_lifetime = 5s;
/// A recording that has waited longer is skipped, so that the feed stays live.
constexpr duration max_recording_age = 10s;
constexpr duration rendering_slice = 50ms;
constexpr duration idle_pause = 20ms;
constexpr std::size_t max_watches = 16;
constexpr std::size_t max_pending_records = 1000;
constexpr std::size_t max_pending_bytes = std::size_t{4} << 20U;

/// What a watcher has seen. A poll forgets only what its cursor has passed, so a reply that is lost
/// can be asked for again.
struct live_cursor {
  std::string watch_id;
  std::uint64_t records = 0;
  std::uint64_t missed = 0;

  static live_cursor parse(std::string_view text) {
    if (const auto parts = split_list(text, '-'); parts.size() == 3) {
      const auto records = number_from<std::uint64_t>(parts[1]);
      const auto missed = number_from<std::uint64_t>(parts[2]);
      if (records && missed) return {std::string{parts[0]}, *records, *missed};
    }
    throw admin_error{admin_error::bad_request, "after: expected the cursor of an earlier reply"};
  }

  std::string text() const { return fmt::format("{}-{}-{}", watch_id, records, missed); }
};

/// Which requests a watch wants. Any thread may use it.
struct live_filter {
  instant since;
  std::optional<bloblang::mapping> query;

  result<bool> accepts(const value& record) const {
    return query ? holds_for(*query, record, /*sandboxed=*/true) : true;
  }
};

/// What one slice of rendering found for one filter.
struct live_findings {
  std::vector<value> records;
  std::string match_error;
};

std::vector<live_findings> render_slice(recording_queue& queue,
                                        const std::vector<live_filter>& filters) {
  std::vector<live_findings> found(filters.size());
  for (const auto end = from_now(rendering_slice); clock::now() < end;) {
    const auto next = queue.pop();
    if (!next) break;
    if (clock::now() - next->ended > max_recording_age) {
      queue.count_missed();
      continue;
    }
    const auto record = live_record_of(*next->recording);
    for (std::size_t i = 0; i < filters.size(); ++i) {
      if (next->ended < filters[i].since) continue;
      const auto accepted = filters[i].accepts(record);
      if (!accepted) found[i].match_error = accepted.error().reason();
      if (accepted.value_or(false)) found[i].records.push_back(record);
    }
  }
  return found;
}

bloblang::mapping compile_match(const std::string& text) {
  try {
    return compile_or_explain(text, "match", /*sandboxed=*/true);
  } catch (const std::invalid_argument& wrong) {
    throw admin_error{admin_error::bad_request, wrong.what()};
  }
}

value live_reply(value::array records, const live_cursor& next, std::uint64_t dropped,
                 std::string_view match_error, bool expired) {
  return value::object{{"requests", std::move(records)},
                       {"cursor", next.text()},
                       {"dropped", dropped},
                       {"match_error", text_or_null(match_error)},
                       {"expired", expired}};
}

}  // namespace

struct live_feed::watch {
  std::string match;
  live_filter filter;
  instant last_poll = clock::now();
  usage_counter polls;
  /// The records that the watcher has not confirmed, and how many came before them.
  std::deque<value> pending;
  std::uint64_t confirmed = 0;
  std::size_t pending_bytes = 0;
  /// The records that found `pending` full.
  std::uint64_t overflowed = 0;
  std::string match_error;

  void add(live_findings found) {
    if (!found.match_error.empty()) match_error = std::move(found.match_error);
    for (auto& record : found.records) {
      if (pending.size() >= max_pending_records || pending_bytes >= max_pending_bytes) {
        ++overflowed;
        continue;
      }
      pending_bytes += record.weight();
      pending.push_back(std::move(record));
    }
  }

  void confirm(std::uint64_t records) {
    for (; confirmed < records && !pending.empty(); ++confirmed) {
      pending_bytes -= pending.front().weight();
      pending.pop_front();
    }
  }
};

live_feed::live_feed(scheduler& loop, std::function<bool()> stopping)
    : loop_{loop}, stopping_{std::move(stopping)}, worker_{loop} {}

future<value> live_feed::poll(live_poll asked) {
  if (stopping_()) throw admin_error{admin_error::shutting_down, "eddy is shutting down"};
  const auto seen = asked.cursor.empty() ? live_cursor{} : live_cursor::parse(asked.cursor);
  const auto known = watches_.find(seen.watch_id);
  if (known == watches_.end() || known->second->match != asked.match) {
    auto starting = start_watch(asked.match, known == watches_.end() && !asked.cursor.empty());
    co_return co_await starting;
  }

  const auto own = known->second;
  const auto polling = own->polls.take();
  own->confirm(seen.records);
  const auto deadline = from_now(asked.wait);
  while (own->pending.size() < asked.limit) {
    if (!queue_->empty() && clock::now() >= next_rendering_) co_await render_some();
    if (!own->pending.empty() || clock::now() >= deadline || stopping_()) break;
    co_await sleep(loop_, idle_pause);
  }
  own->last_poll = clock::now();

  const auto count = std::min(own->pending.size(), asked.limit);
  value::array records(own->pending.begin(),
                       own->pending.begin() + static_cast<std::ptrdiff_t>(count));
  const live_cursor next{seen.watch_id, own->confirmed + count, queue_->missed() + own->overflowed};
  co_return live_reply(std::move(records), next, next.missed - std::min(seen.missed, next.missed),
                       std::exchange(own->match_error, {}), false);
}

future<value> live_feed::start_watch(std::string match, bool replaces_expired) {
  const auto made = std::make_shared<watch>();
  if (!match.empty()) {
    auto compiling = worker_.run([&] { return compile_match(match); });
    made->filter.query = co_await compiling;
  }
  make_room_for_watch();
  made->match = match;
  made->filter.since = made->last_poll = clock::now();
  const live_cursor first{request_id::next().text(), 0, queue_->missed()};
  watches_.emplace(first.watch_id, made);
  if (!subscription_) {
    queue_->open();
    subscription_.emplace(queue_);
    log::write(log::level::info, "watching live requests");
    expire_later();
  }
  co_return live_reply({}, first, 0, {}, replaces_expired);
}

/// A console starts a watch for each query that is typed, so the one that is longest idle gives
/// way.
void live_feed::make_room_for_watch() {
  if (watches_.size() < max_watches) return;
  const auto idle_since = [](const auto& entry) {
    return entry.second->polls.used() == 0 ? entry.second->last_poll : never;
  };
  const auto oldest = std::ranges::min_element(watches_, {}, idle_since);
  if (idle_since(*oldest) == never) {
    throw admin_error{admin_error::busy, "too many are watching live requests"};
  }
  watches_.erase(oldest);
}

void live_feed::expire_later() {
  loop_.after(1s, [feed = weak_from_this()] {
    const auto self = feed.lock();
    if (!self) return;
    std::erase_if(self->watches_, [](const auto& entry) {
      const auto& one = *entry.second;
      return one.polls.used() == 0 && clock::now() - one.last_poll > watch_lifetime;
    });
    if (!self->watches_.empty()) return self->expire_later();
    self->subscription_.reset();
    // The worker frees the recordings, of which there may be thousands.
    self->worker_.post([unread = self->queue_->close()] {});
    log::write(log::level::info, "no longer watching live requests");
  });
}

future<void> live_feed::render_some() {
  std::vector<std::shared_ptr<watch>> served;
  std::vector<live_filter> filters;
  for (const auto& entry : watches_) {
    served.push_back(entry.second);
    filters.push_back(entry.second->filter);
  }
  const auto start = clock::now();
  next_rendering_ = never;
  try {
    auto rendering = worker_.run([&] { return render_slice(*queue_, filters); });
    auto found = co_await rendering;
    for (std::size_t i = 0; i < served.size(); ++i) served[i]->add(std::move(found[i]));
  } catch (const std::exception& thrown) {
    queue_->count_missed();
    log::write(log::level::error, "cannot render a live request", {{"error", thrown.what()}});
  }
  // Resting for as long as it worked keeps the feed to half of a core.
  next_rendering_ = from_now(clock::now() - start);
}

}  // namespace eddy::app
