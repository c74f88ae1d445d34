#include "plugins/lib/database/pool.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/base/read_file.hpp"
#include "core/base/scheduling.hpp"
#include "plugins/lib/database/drivers.hpp"
#include "plugins/lib/scanning/globs.hpp"

namespace eddy::database {
namespace {

using namespace std::chrono_literals;

/// Each running copy of a component waits for one slot at a time, so this is never reached.
constexpr std::size_t max_slot_waiters = 1'000'000;

std::vector<std::string> read_init_scripts(const connection_fields& fields) {
  std::vector<std::string> scripts;
  for (const auto& path : scanning::expand_globs(fields.init_files)) {
    auto text = read_file(path);
    if (!text) throw std::runtime_error{"init_files: " + text.error().summary};
    scripts.push_back(std::move(*text));
  }
  if (!fields.init_statement.empty()) scripts.push_back(fields.init_statement);
  return scripts;
}

/// As in Bento, a limit of zero is no limit.
bool is_past(instant start, std::optional<duration> limit) {
  return limit && *limit > 0s && clock::now() - start > *limit;
}

}  // namespace

pool::pool(const connection_fields& fields, const statement& what, std::size_t size,
           std::shared_ptr<health> status)
    : fields_{fields},
      settings_{fields.dsn, what.text, what.wants_rows, fields.timeout},
      size_{size},
      status_{std::move(status)},
      init_scripts_{read_init_scripts(fields)},
      slots_{size, max_slot_waiters},
      threads_{static_cast<unsigned>(size)},
      monitor_{[this] { monitor(); }} {}

pool::~pool() {
  {
    const std::lock_guard lock{mutex_};
    stopping_ = true;
  }
  wake_monitor_.notify_one();
  monitor_.join();
}

void pool::run(std::span<transaction> transactions) {
  yield_to_shards();
  const auto down = status_->failure();
  auto taken = down ? fail(*down) : check_out();
  if (!taken) {
    if (!down) report(&taken.error());
    for (auto& one : transactions) one.failure = taken.error();
    return;
  }
  taken->connection->run(transactions);
  const auto lost = std::ranges::find_if(
      transactions, [](const transaction& one) { return one.failure && one.failure->outage; });
  if (lost != transactions.end()) return report(&lost->failure.value());
  report(nullptr);
  taken->last_used = clock::now();
  check_in(std::move(*taken));
}

bool pool::expired(const pooled& one) const {
  // SQLite's connection may hold the whole database, or the settings of `init_statement`.
  return !fields_.is_sqlite() && (is_past(one.opened, fields_.conn_max_life_time) ||
                                  is_past(one.last_used, fields_.conn_max_idle_time));
}

result<pool::pooled> pool::check_out() {
  for (;;) {
    if (auto reused = take_idle()) return std::move(*reused);
    if (open_.used() == 0 || clock::now() >= next_growth_.load()) {
      auto opened = open_another();
      if (opened || open_.used() == 0) return opened;
      // A server that is at its limit of connections still serves those it has.
      status_->log(log::level::warn, "cannot open another connection", &opened.error());
      next_growth_ = from_now(5s);
    }
    if (auto down = status_->failure(); down && open_.used() != 0) return fail(std::move(*down));
    // A connection that is lost is never checked in, so the wait is short.
    std::unique_lock lock{mutex_};
    checked_in_.wait_for(lock, 100ms, [this] { return !idle_.empty(); });
  }
}

std::optional<pool::pooled> pool::take_idle() {
  for (;;) {
    std::unique_lock lock{mutex_};
    if (idle_.empty()) return std::nullopt;
    auto latest = std::move(idle_.back());
    idle_.pop_back();
    lock.unlock();
    if (!expired(latest) && !latest.connection->broken()) return latest;
  }
}

result<pool::pooled> pool::open_another() {
  auto opened = fields_.is_sqlite() ? open_sqlite(settings_) : open_postgres(settings_);
  if (!opened) return fail(std::move(opened.error()));
  pooled made{std::move(*opened), clock::now(), clock::now(), open_.take()};
  if (auto ready = initialise(*made.connection); !ready) return fail(std::move(ready.error()));
  return made;
}

void pool::check_in(pooled used) {
  const std::lock_guard lock{mutex_};
  idle_.push_back(std::move(used));
  checked_in_.notify_one();
}

result<void> pool::initialise(session& first) {
  const std::lock_guard lock{init_mutex_};
  while (!init_scripts_.empty()) {
    auto ran = first.run_script(init_scripts_.front());
    if (!ran && ran.error().outage) return ran;
    // Another replica may have just created the same table, so the component carries on.
    if (!ran) status_->log(log::level::warn, "an init statement failed", &ran.error());
    init_scripts_.erase(init_scripts_.begin());
    if (first.broken()) return fail(outage(fault::unavailable, "an init statement failed"));
  }
  return {};
}

void pool::monitor() {
  constexpr auto ping_interval = 1s;
  std::unique_lock lock{mutex_};
  while (!stopping_) {
    lock.unlock();
    close_spare();
    if (status_->failure() || status_->since_last_reply() >= ping_interval) probe();
    lock.lock();
    if (stopping_) break;
    wake_monitor_.wait_for(lock, status_->failure() ? 250ms : ping_interval);
  }
}

void pool::probe() {
  const auto slot = slots_.try_acquire();
  if (!slot) return;
  auto taken = check_out();
  if (!taken) return report(&taken.error());
  const auto replied = taken->connection->ping();
  if (!replied) return report(&replied.error());
  check_in(std::move(*taken));
  report(nullptr);
}

void pool::close_spare() {
  const auto kept = static_cast<std::size_t>(std::max<std::int64_t>(fields_.conn_max_idle, 1));
  const std::lock_guard lock{mutex_};
  std::erase_if(idle_, [&](const pooled& one) { return expired(one); });
  while (idle_.size() > kept && is_past(idle_.front().last_used, 10s)) idle_.erase(idle_.begin());
}

void pool::report(const error* failure) {
  if (failure == nullptr) {
    status_->report_reply();
  } else if (status_->report_down(*failure)) {
    next_growth_ = instant{};
    // If only one connection was lost, the outage ends at once.
    wake_monitor_.notify_one();
  }
}

}  // namespace eddy::database
