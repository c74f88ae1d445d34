#include "bloblang/config.hpp"
#include "core/config/units.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/registry.hpp"
#include "formats/cron.hpp"
#include "net/loop/event_loop.hpp"

namespace eddy::inputs {
namespace {

std::optional<duration> parse_interval(std::string_view text) {
  if (text.empty()) return duration{};
  if (constexpr std::string_view every = "@every "; text.starts_with(every)) {
    text.remove_prefix(every.size());
  }
  const auto span = config::parse_duration(text);
  return span >= duration{} ? span : std::nullopt;
}

struct generate final : plugin::source {
  bloblang::mapping program;
  std::string interval = "1s";
  std::uint64_t count = 0;
  std::size_t batch_size = 1;

  static void describe(plugin::spec<generate>& spec) {
    spec.name("generate")
        .summary("Makes messages with a mapping, at an interval or on a schedule.");
    spec.field("mapping", &generate::program, "Builds each message, starting from an empty one.")
        .required();
    spec.field(
        "interval", &generate::interval,
        "The time between batches; the first batch comes at once. Empty means as fast as the "
        "pipeline takes them. It may also be a cron expression such as `TZ=Europe/Paris 0 9 * * "
        "MON`, in UTC by default. In an expression with six fields, the first is for seconds.");
    spec.field("count", &generate::count, "Ends after this many messages. 0 is no limit.");
    spec.field("batch_size", &generate::batch_size, "Messages in a batch.").min(1).max(100'000);
    spec.field("auto_replay_nacks", &generate::retries_failures, retries_failures_doc);
    spec.check("interval", [](const generate& self) -> std::optional<std::string> {
      if (parse_interval(self.interval)) return std::nullopt;
      const auto schedule = formats::cron_schedule::parse(self.interval);
      if (schedule) return std::nullopt;
      return "expected a duration such as 5s, or a cron expression: " + schedule.error().summary;
    });
  }

  void open(const plugin::host& here) override {
    if (const auto gap = parse_interval(interval)) {
      gap_ = *gap;
    } else {
      schedule_ = formats::cron_schedule::parse(interval).value();
    }
    timer_ = std::make_shared<net::timer>(here.loop, [this] { wake(); });
  }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    batch made;
    for (bool first_try = true; made.empty(); first_try = false) {
      if (count != 0 && attempts_ == count) co_return std::nullopt;
      auto waiting = schedule_ ? await_schedule() : await_tick(!first_try);
      co_await waiting;
      if (stopped_) co_return std::nullopt;
      made = make_batch(metadata{origin}, here);
    }
    co_return made;
  }

  void stop() override {
    stopped_ = true;
    wake();
  }

 private:
  future<void> sleep_until(instant moment) {
    timer_->set(moment);
    return waiter_.emplace().get_future();
  }

  /// Waits for the next tick. `must_yield` forces a trip through the event loop, so that a mapping
  /// that produces no messages cannot monopolise the shard.
  future<void> await_tick(bool must_yield) {
    if (!stopped_ && (must_yield || clock::now() < due_)) co_await sleep_until(due_);
    // Ticks do not drift, but missed ticks are skipped.
    due_ = clock::now() - due_ < gap_ && attempts_ != 0 ? later(due_, gap_) : from_now(gap_);
  }

  future<void> await_schedule() {
    using std::chrono::system_clock;
    const auto now = std::chrono::floor<std::chrono::seconds>(system_clock::now());
    scheduled_ = schedule_->next(std::max(now, scheduled_)).value();
    // Timers do not follow changes to the wall clock, so check it at least once a minute.
    constexpr duration longest_sleep = std::chrono::minutes{1};
    while (!stopped_ && system_clock::now() < scheduled_) {
      co_await sleep_until(
          from_now(std::min<duration>(scheduled_ - system_clock::now(), longest_sleep)));
    }
  }

  batch make_batch(const metadata& keys, const plugin::host& here) {
    const message blank{"", keys};
    batch made;
    for (std::size_t i = 0; i < batch_size && (count == 0 || attempts_ < count); ++i, ++attempts_) {
      auto next = program.apply({&blank, 1}, 0);
      if (!next) {
        here.log(log::level::error, "mapping failed", nullptr, {{"error", next.error().summary}});
      } else if (*next) {
        made.push_back(std::move(**next));
      }
    }
    return made;
  }

  void wake() {
    if (const auto waiting = std::exchange(waiter_, std::nullopt)) waiting->set();
  }

  std::optional<formats::cron_schedule> schedule_;
  std::chrono::sys_seconds scheduled_;
  duration gap_{};
  instant due_;
  std::uint64_t attempts_ = 0;
  bool stopped_ = false;
  std::shared_ptr<net::timer> timer_;
  std::optional<promise<void>> waiter_;
};

}  // namespace

void add_generate(plugin::registry& registry) { registry.add<generate>(); }

}  // namespace eddy::inputs
