#include "bloblang/config.hpp"
#include "core/config/units.hpp"
#include "core/plugin/catalogue.hpp"
#include "core/plugin/input.hpp"
#include "net/event_loop.hpp"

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
    spec.name("generate").summary("Makes messages with a mapping, the first one at once.");
    spec.field("mapping", &generate::program, "Builds each message from nothing.").required();
    spec.field("interval", &generate::interval,
               "The time between batches. Empty for as fast as the pipeline takes them.");
    spec.field("count", &generate::count, "Ends after this many messages. 0 never ends.");
    spec.field("batch_size", &generate::batch_size, "Messages in a batch.").min(1).max(100'000);
    spec.field("auto_replay_nacks", &generate::replays_failures, replays_failures_doc);
    spec.require("interval", "expected a duration such as 5s; eddy does not read cron expressions",
                 [](const generate& self) { return parse_interval(self.interval).has_value(); });
  }

  void open(const plugin::host& here) override {
    gap_ = parse_interval(interval).value();
    alarm_ = std::make_shared<net::timer>(here.loop, [this] { wake(); });
  }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    batch made;
    for (bool first_try = true; made.empty(); first_try = false) {
      if (count != 0 && attempts_ == count) co_return std::nullopt;
      // With nothing to hand over, nothing else would make this loop give the shard a turn.
      if (!stopped_ && (!first_try || clock::now() < due_)) {
        alarm_->set(due_);
        co_await sleeper_.emplace().get_future();
      }
      if (stopped_) co_return std::nullopt;
      // The beat does not drift, but ticks that were missed are not made up for.
      due_ = clock::now() - due_ < gap_ && attempts_ != 0 ? later(due_, gap_) : from_now(gap_);
      made = make_batch(metadata{origin}, here);
    }
    co_return made;
  }

  void stop() override {
    stopped_ = true;
    wake();
  }

 private:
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
