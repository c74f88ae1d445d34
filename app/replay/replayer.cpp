#include "app/replay/replayer.hpp"

#include <csignal>

#include "app/replay/pace.hpp"
#include "app/replay/progress_bar.hpp"
#include "app/replay/trial_builder.hpp"
#include "core/http/grpc.hpp"
#include "core/telemetry/log.hpp"
#include "net/loop/event_loop.hpp"
#include "net/loop/thread_pool.hpp"
#include "net/loop/timer.hpp"
#include "plugins/lib/fields/tls_settings.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

net::tls_context tls_for(const replay_flags& flags) {
  return fields::tls_settings{
      .enabled = true, .skip_cert_verify = flags.insecure, .root_cas_file = flags.ca_file}
      .client_context();
}

std::size_t concurrency_for(const replay_flags& flags) {
  if (flags.concurrency != 0) return flags.concurrency;
  // A pace is kept only if slow responses do not hold up the next requests.
  return flags.speed != 0 || flags.rate != 0 ? 256 : 16;
}

std::string failures_of(const replay_target& target) {
  return fmt::format("{} failed {} of the calls: {}", target.name(), target.failures,
                     target.first_failure);
}

/// One thread reads and plans, one calls the services, and one compares. So neither of the others
/// adds to a measured latency.
class replayer {
 public:
  replayer(const replay_flags& flags, const run_options& options)
      : result_{.candidate = {"--to", flags.to}},
        planner_{flags.requests},
        trials_{flags.redacted},
        concurrency_{concurrency_for(flags)},
        pace_{flags.rate, flags.speed},
        measures_lag_{flags.speed != 0 && flags.rate == 0},
        pool_{loop_, tls_for(flags), policy_},
        terms_{pool_, loop_, policy_, duration_flag("--timeout", flags.timeout),
               tap::bytes_to_read(max_compared_bytes)} {
    if (!flags.baseline.empty()) result_.baseline.emplace("--baseline", flags.baseline);
    if (!flags.no_compare) {
      findings_.emplace(compare::rules{flags.compared_headers, flags.ignored, flags.ignore_order},
                        flags.endpoints);
    }
    records_.emplace(flags.records, options);
  }

  replay_result run() && {
    loop_.on_signals({SIGINT, SIGTERM}, [this](int /*signal*/) {
      if (std::exchange(interrupted_, true)) std::_Exit(2);
      stop("it was interrupted");
    });
    {
      const progress_bar bar;
      net::timer redraw{loop_, [&] {
                          bar.draw(progress_, result_.sent, clock::now() - start_);
                          redraw.set(from_now(200ms));
                        }};
      redraw.set(from_now(200ms));
      loop_.post([this] { dispatch_all(); });
      loop_.run();
    }
    result_.elapsed = clock::now() - start_;
    reading_.join();
    comparing_.join();
    result_.skipped = planner_.skipped();
    if (findings_) result_.comparison = std::move(*findings_).result();
    planner_.mapping_failures().report("Skipped because --mapping failed");
    records_->report_problems();
    if (planner_.mapping_failures().count() != 0) stop("--mapping failed");
    return std::move(result_);
  }

 private:
  struct planned_batch {
    std::vector<planned_request> requests;
    double progress = 0;
    bool last = false;
  };

  /// Plans enough requests to be worth a switch of threads.
  planned_batch plan_batch() {
    constexpr std::size_t enough_records = 500;
    planned_batch next;
    next.requests.reserve(enough_records);
    for (std::size_t count = 0; count < enough_records;) {
      auto stored = records_->next();
      next.last = stored.empty();
      if (next.last) break;
      count += stored.size();
      for (auto& one : stored) {
        auto planned = planner_.plan(std::move(one), findings_.has_value());
        if (!planned) continue;
        // Large records count for more, so that few are in memory.
        count += (planned->request->body->bytes.size() +
                  (planned->stored ? planned->stored->document().weight() : 0)) >>
                 12U;
        next.requests.push_back(std::move(*planned));
      }
    }
    next.progress = records_->progress();
    return next;
  }

  future<planned_batch> read_ahead() {
    co_return co_await offload{loop_, &reading_, [this] { return plan_batch(); }};
  }

  detached dispatch_all() {
    std::optional<future<planned_batch>> reading = read_ahead();
    try {
      while (reading) {
        auto awaited = *std::exchange(reading, std::nullopt);
        auto next = co_await awaited;
        if (stopping()) break;
        if (!next.last) reading = read_ahead();
        auto dispatching = dispatch(std::move(next));
        co_await dispatching;
      }
    } catch (const std::exception& thrown) {
      stop(thrown.what());
    }
    while (in_flight_ != 0) co_await next_event();
    loop_.stop();
  }

  future<void> dispatch(planned_batch next) {
    const auto step = (next.progress - progress_) / static_cast<double>(next.requests.size() + 1);
    for (auto& one : next.requests) {
      auto now = clock::now();
      const auto due = pace_.due(one.time, now);
      bool waited_for_room = false;
      while (!stopping() && (in_flight_ == concurrency_ || now < due)) {
        waited_for_room = in_flight_ == concurrency_;
        if (!waited_for_room) alarm_.set(due);
        co_await next_event();
        if (pace_.is_set()) now = clock::now();
      }
      if (stopping()) co_return;
      if (measures_lag_ && waited_for_room) result_.lag = std::max(result_.lag, now - due);
      progress_ += step;
      send(std::move(one));
    }
    progress_ = next.progress;
  }

  detached send(planned_request one) {
    ++in_flight_;
    ++result_.sent;
    try {
      auto exchanging =
          findings_ ? call_and_compare(one) : result_.candidate.call(one.request, terms_, nullptr);
      co_await exchanging;
    } catch (const std::exception& thrown) {
      stop(thrown.what());
    }
    --in_flight_;
    if (result_.candidate.unreachable()) stop(failures_of(result_.candidate));
    if (result_.baseline && result_.baseline->unreachable()) stop(failures_of(*result_.baseline));
    wake();
  }

  live_responses::from blank_for(const replay_target& target, const planned_request& one) const {
    const bool is_grpc = grpc::is_content_type(one.request->body->content_type);
    const message request{empty_body_, metadata{is_grpc ? grpc_origin_ : origin_}};
    return {{.request = request,
             .request_body = {empty_body_},
             .time = std::string{(*one.stored)["time"].text()}},
            target.authority()};
  }

  future<void> call_and_compare(const planned_request& one) {
    live_responses live{blank_for(result_.candidate, one)};
    auto calling = result_.candidate.call(one.request, terms_, &live.candidate.seen);
    if (auto& baseline = result_.baseline) {
      auto first = baseline->call(one.request, terms_,
                                  &live.baseline.emplace(blank_for(*baseline, one)).seen);
      co_await first;
      const auto& method = one.request->method;
      if (!shows_noise(*one.stored) && (method == "GET" || method == "HEAD")) {
        auto again = baseline->call(one.request, terms_,
                                    &live.baseline_again.emplace(blank_for(*baseline, one)).seen);
        co_await again;
      }
    }
    co_await calling;
    co_await offload{loop_, &comparing_, [&] {
                       const auto endpoint = findings_->endpoint_of(*one.stored);
                       const auto& how = findings_->rules();
                       const auto responses = trials_.trial_of(endpoint, one, live, how);
                       findings_->add(endpoint, *one.stored, responses, [&] {
                         return trials_.withheld(*one.stored, responses, how);
                       });
                     }};
  }

  future<void> next_event() { return woken_.emplace().get_future(); }

  void wake() {
    if (woken_) std::exchange(woken_, std::nullopt)->set();
  }

  bool stopping() const { return !result_.trouble.empty(); }

  void stop(std::string reason) {
    if (result_.trouble.empty()) result_.trouble = std::move(reason);
    wake();
  }

  static pipeline_policy roomy_policy() {
    pipeline_policy policy;
    policy.limits.max_body_bytes = 2 * max_compared_bytes;
    // `--concurrency` bounds the memory, and a refusal would be taken for the service's failure.
    policy.limits.max_buffered_bytes = std::size_t{1} << 40U;
    return policy;
  }

  std::shared_ptr<const exchange> make_origin(std::optional<http_request> request) const {
    const auto origin = std::make_shared<exchange>();
    origin->policy = &policy_;
    origin->request = std::move(request);
    return origin;
  }

  replay_result result_;
  planner planner_;
  trial_builder trials_;
  std::optional<findings> findings_;
  std::optional<selection> records_;
  std::size_t concurrency_;
  pace pace_;
  bool measures_lag_;
  pipeline_policy policy_ = roomy_policy();
  std::shared_ptr<const exchange> origin_ = make_origin(std::nullopt);
  /// A response gets a gRPC status only if its request is marked as a gRPC call.
  std::shared_ptr<const exchange> grpc_origin_ = make_origin(http_request{.grpc = true});
  std::shared_ptr<const payload> empty_body_ = std::make_shared<payload>();
  net::thread_pool reading_{1};
  net::thread_pool comparing_{1};
  net::thread_pool blocking_{1};
  net::event_loop loop_{comparing_, blocking_};
  net::http_pool pool_;
  replay_target::call_terms terms_;
  net::timer alarm_{loop_, [this] { wake(); }};
  std::optional<promise<void>> woken_;
  instant start_ = clock::now();
  std::size_t in_flight_ = 0;
  double progress_ = 0;
  bool interrupted_ = false;
};

/// Returns what is wrong with a replay that ran to its end, if anything.
std::string trouble_in(const replay_result& done) {
  if (done.sent == 0)
    return done.skipped.empty() ? "no record was chosen" : "every record was skipped";
  if (done.candidate.statuses.empty()) return failures_of(done.candidate);
  if (done.baseline && done.baseline->statuses.empty()) return failures_of(*done.baseline);
  if (!done.comparison) return done.candidate.failures != 0 ? failures_of(done.candidate) : "";
  // A regression is a sure result, whatever else went wrong.
  if (done.comparison->regressions() != 0) return {};
  if (done.baseline && done.baseline->failures != 0) return failures_of(*done.baseline);
  if (2 * done.comparison->unlike_recording > done.comparison->compared) {
    return "the baseline gave most requests another status than before; check the credentials";
  }
  if (done.comparison->overflowed) return "too many fields differ to tell noise; see --ignore";
  if (!done.comparison->endpoints.empty()) return {};
  return "no record has a response to compare with; see --baseline and --no-compare";
}

}  // namespace

replay_result replay(const replay_flags& flags, const run_options& options) {
  auto done = replayer{flags, options}.run();
  if (done.trouble.empty()) done.trouble = trouble_in(done);
  return done;
}

}  // namespace eddy::app
