#include "plugins/lib/schema_registry/schema_cache.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace eddy::schema_registry {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t max_entries = 1024;
constexpr std::size_t max_cached_bytes = std::size_t{32} << 20U;
constexpr duration permanent_failure_life = 5s;
constexpr duration temporary_failure_life = 1s;
/// Messages can name any schema, so this limits how often they make eddy ask in vain.
constexpr duration pause_after_failure = 50ms;

}  // namespace

schema_cache::schema_cache(const settings& chosen, std::optional<duration> refresh_period,
                           const plugin::host& here)
    : client_{chosen},
      style_{chosen.avro_raw_json ? avro::unions::raw : avro::unions::wrapped},
      refresh_period_{refresh_period} {
  health_.open(here.self, here.pipeline);
}

future<lookup> schema_cache::find(const std::string& path, const exchange& call,
                                  const plugin::host& here) {
  std::unique_lock lock{mutex_};
  auto& slot = entries_[path];
  if (!slot) slot = std::make_shared<entry>();
  slot->last_used = ++uses_;
  if (slot->is_fresh()) return ready_future<lookup>(lookup{*slot->known});
  auto wanted = slot;
  if (!wanted->has_schema()) {
    evict();
    lock.unlock();
    return await_fetch(std::move(wanted), path, here);
  }
  auto stale = *wanted->known;
  auto turn = wanted->turn.try_acquire();
  lock.unlock();
  if (turn) refresh(wanted, std::move(turn), path, call.unfinished.take_another(), here);
  return ready_future<lookup>(std::move(stale));
}

future<lookup> schema_cache::await_fetch(std::shared_ptr<entry> wanted, std::string path,
                                         const plugin::host& here) {
  const auto turn = co_await wanted->turn.acquire(here.loop);
  if (!turn) co_return fail(fault::unavailable, "too many messages wait for the schema registry");
  {
    const std::lock_guard lock{mutex_};
    if (wanted->has_schema() || wanted->is_fresh()) co_return lookup{*wanted->known};
  }
  auto fetching = fetch_into(*wanted, path, here);
  co_return co_await fetching;
}

detached schema_cache::refresh(std::shared_ptr<entry> stale, semaphore::permit turn,
                               std::string path, usage_counter::reservation keeps_pipeline,
                               plugin::host here) {
  // The caller's route may be replaced meanwhile, and its name with it.
  const auto name = here.self;
  const plugin::host own{here.loop, here.pipeline, name};
  const auto self = shared_from_this();
  auto fetching = fetch_into(*stale, path, own);
  const auto fetched = co_await fetching;
  if (!fetched) {
    own.log(log::level::warn, "cannot refresh a schema, so the known version stays in use", nullptr,
            {{"error", fetched.error().summary}});
  }
  turn.reset();
  keeps_pipeline = {};
}

future<lookup> schema_cache::fetch_into(entry& wanted, const std::string& path,
                                        const plugin::host& here) {
  auto fetching = fetch_in_turn(path, here);
  const auto source = co_await fetching;
  lookup made;
  if (source) {
    made = co_await compute(here.loop, true, [&] { return serde::compile(*source, style_); });
    if (!made) {
      made = fail(fault::refused,
                  fmt::format("schema {} cannot be used: {}", source->id, made.error().reason()));
    }
  } else {
    made = fail(source.error());
  }

  const std::lock_guard lock{mutex_};
  if (made) {
    wanted.expires = refresh_period_ ? from_now(*refresh_period_) : never;
    bytes_ += source->text_bytes() - wanted.bytes;
    wanted.bytes = source->text_bytes();
  } else {
    const bool can_wait = wanted.has_schema() || made.error().permanent();
    wanted.expires = from_now(can_wait ? permanent_failure_life : temporary_failure_life);
  }
  if (made || !wanted.has_schema()) wanted.known.emplace(made);
  evict();
  co_return made;
}

future<result<registered_schema>> schema_cache::fetch_in_turn(const std::string& path,
                                                              const plugin::host& here) {
  const auto turn = co_await fetches_.acquire(here.loop);
  if (!turn) co_return fail(fault::unavailable, "too many schemas are being looked up");
  // Otherwise each fetch in the queue would wait for its own timeout.
  if (auto cause = recent_outage()) co_return fail(std::move(*cause));
  auto fetching = client_.fetch(path, here);
  auto source = co_await fetching;
  {
    const std::lock_guard lock{mutex_};
    outage_.reset();
    if (!source && source.error().outage) outage_ = source.error();
    outage_seen_ = clock::now();
  }
  // A permanent failure is the registry's answer about one schema.
  if (source || source.error().permanent()) {
    health_.report_up();
  } else {
    health_.report_down(source.error());
  }
  if (!source) co_await sleep(here.loop, pause_after_failure);
  co_return source;
}

std::optional<error> schema_cache::recent_outage() const {
  const std::lock_guard lock{mutex_};
  return clock::now() - outage_seen_ < temporary_failure_life ? outage_ : std::nullopt;
}

void schema_cache::evict() {
  // Failures go first, so that unknown IDs do not push schemas out. An entry in use never goes.
  const auto worth = [](const auto& item) {
    const auto& one = item.second;
    return std::tuple{one.use_count() > 1, one->has_schema(), one->last_used};
  };
  while (entries_.size() > max_entries || bytes_ > max_cached_bytes) {
    const auto least = std::ranges::min_element(entries_, {}, worth);
    if (least->second.use_count() > 1) return;
    bytes_ -= least->second->bytes;
    entries_.erase(least);
  }
}

}  // namespace eddy::schema_registry
