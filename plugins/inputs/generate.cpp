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
    spec.field("mapping", &generate::program, "Builds each message from nothing.").required();
    spec.field(
        "interval", &generate::interval,
        "The time between batches, the first of which comes at once. Empty for as fast as "
        "the pipeline takes them. Or a cron expression such as `TZ=Europe/Paris 0 9 * * MON`, "
        "in UTC by default. With six fields, the first is the second.");
    spec.field("count", &generate::count, "Ends after this many messages. 0 never ends.");
    spec.field("batch_size", &generate::batch_size, "Messages in a batch.").min(1).max(100'000);
    spec.field("auto_replay_nacks", &generate::replays_failures, replays_failures_doc);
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
    alarm_ = std::make_shared<net::timer>(here.loop, [this] { wake(); });
  }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    batch made;
    for (bool first_try = true; made.empty(); first_try = false) {
      if (count != 0 && attempts_ == count) co_return std::nullopt;
      auto waiting = schedule_ ? await_schedule() : await_beat(!first_try);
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
    alarm_->set(moment);
    return sleeper_.emplace().get_future();
  }

  /// With nothing to hand over, only `must_yield` makes the caller's loop give the shard a turn.
  future<void> await_beat(bool must_yield) {
    if (!stopped_ && (must_yield || clock::now() < due_)) co_await sleep_until(due_);
    // The beat does not drift, but ticks that were missed are not made up for.
    due_ = clock::now() - due_ < gap_ && attempts_ != 0 ? later(due_, gap_) : from_now(gap_);
  }

  future<void> await_schedule() {
    using std::chrono::system_clock;
    const auto now = std::chrono::floor<std::chrono::seconds>(system_clock::now());
    scheduled_ = schedule_->next(std::max(now, scheduled_)).value();
    // The time of day may be set meanwhile, which timers do not follow.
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
    if (const auto waiting = std::exchange(sleeper_, std::nullopt)) waiting->set();
  }

  std::optional<formats::cron_schedule> schedule_;
  std::chrono::sys_seconds scheduled_;
  duration gap_{};
  instant due_;
  std::uint64_t attempts_ = 0;
  bool stopped_ = false;
  std::shared_ptr<net::timer> alarm_;
  std::optional<promise<void>> sleeper_;
};

}  // namespace

void add_generate(plugin::registry& registry) { registry.add<generate>(); }

}  // namespace eddy::inputs
