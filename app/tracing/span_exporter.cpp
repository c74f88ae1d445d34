#include "app/tracing/span_exporter.hpp"

#include <algorithm>
#include <deque>
#include <mutex>

#include "app/tracing/otlp.hpp"
#include "core/async/backoff.hpp"
#include "core/base/throttle.hpp"
#include "core/encoding/encoder.hpp"
#include "core/message/body_stream.hpp"
#include "net/http/http_pool.hpp"
#include "plugins/lib/http_client/error_response.hpp"

namespace eddy::app {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family spans_exported{"eddy_spans_exported_total", metrics::kind::counter,
                                         "Spans that a collector has accepted."};
constexpr metrics::family spans_dropped{"eddy_spans_dropped_total", metrics::kind::counter,
                                        "Spans that found the queue full, or whose export failed."};

/// The queue is polled, so that a shard never has to wake the control shard.
constexpr duration queue_poll_interval = 50ms;

/// The encoded spans that wait for one collector. Safe from any thread.
class span_queue {
 public:
  struct joined_spans {
    std::string bytes;
    std::size_t count = 0;
  };

  span_queue(std::size_t capacity, metrics::meter overflow)
      : capacity_{capacity}, overflow_{std::move(overflow)} {}

  /// Takes all of one exchange's spans or none, since a part of them would mislead.
  void push(std::vector<std::string> spans) {
    const std::lock_guard lock{mutex_};
    if (spans_.size() + spans.size() > capacity_) return overflow_.add(std::ssize(spans));
    std::ranges::move(spans, std::back_inserter(spans_));
  }

  joined_spans take(std::size_t most) {
    joined_spans taken;
    const std::lock_guard lock{mutex_};
    for (; taken.count < most && !spans_.empty(); ++taken.count) {
      taken.bytes += spans_.front();
      spans_.pop_front();
    }
    return taken;
  }

  std::size_t size() const {
    const std::lock_guard lock{mutex_};
    return spans_.size();
  }

  /// Set once no more spans can come.
  std::atomic<bool> closed = false;

 private:
  std::size_t capacity_;
  mutable std::mutex mutex_;
  metrics::meter overflow_;
  std::deque<std::string> spans_;
};

class span_subscriber final : public observe::subscriber {
 public:
  explicit span_subscriber(std::vector<std::shared_ptr<span_queue>> queues)
      : queues_{std::move(queues)} {}
  span_subscriber(const span_subscriber&) = delete;
  span_subscriber& operator=(const span_subscriber&) = delete;
  ~span_subscriber() override {
    for (const auto& queue : queues_) queue->closed = true;
  }

  std::optional<observe::content_limits> wants(const exchange& origin,
                                               const plugin::host& /*input*/) override {
    if (!origin.trace.sampled) return std::nullopt;
    return observe::content_limits{};
  }

  void on_finished(const std::shared_ptr<const observe::recording>& finished) override {
    auto spans = otlp::spans_of(*finished);
    for (std::size_t i = 1; i < queues_.size(); ++i) queues_[i]->push(spans);
    queues_.front()->push(std::move(spans));
  }

 private:
  std::vector<std::shared_ptr<span_queue>> queues_;
};

}  // namespace

/// Sends one queue's spans to one collector, a batch at a time.
class collector_link {
 public:
  collector_link(tracing_plan plan, net::url collector, metrics::registry& meters, scheduler& loop)
      : plan_{std::move(plan)},
        collector_{std::move(collector)},
        loop_{loop},
        pool_{loop, plan_.tls, pipeline_policy::defaults()},
        exported_{meters.add(spans_exported, {})},
        failed_{meters.add(spans_dropped, {{"reason", "export_failed"}})},
        rejected_{meters.add(spans_dropped, {{"reason", "rejected"}})} {}

  /// Runs until the queue is closed or flushed, and is empty.
  static detached run(std::shared_ptr<collector_link> self, std::shared_ptr<span_queue> queue) {
    const auto& plan = self->plan_;
    for (auto due = from_now(plan.delay);;) {
      const bool ending = self->flushing || queue->closed;
      const auto waiting = queue->size();
      if (waiting == 0 && ending) break;
      if (waiting == 0 || (!ending && waiting < plan.max_batch && clock::now() < due)) {
        co_await sleep(self->loop_, queue_poll_interval);
        continue;
      }
      auto sending = self->send(queue->take(plan.max_batch));
      const bool sent = co_await sending;
      // The other batches would only wait for the same failure.
      if (!sent && ending)
        self->failed_.add(static_cast<std::int64_t>(queue->take(SIZE_MAX).count));
      due = from_now(plan.delay);
    }
  }

  bool flushing = false;
  cancellation aborted;

 private:
  future<bool> send(span_queue::joined_spans spans) {
    const auto request =
        co_await compute(loop_, plan_.gzip, [&] { return request_for(spans.bytes); });
    const auto count = static_cast<std::int64_t>(spans.count);
    const auto give_up_at = from_now(plan_.export_timeout);
    for (backoff delays{500ms, 8s};;) {
      auto posting = post(request);
      const auto rejected = co_await posting;
      if (rejected) {
        const auto lost = static_cast<std::int64_t>(std::min(*rejected, spans.count));
        exported_.add(count - lost);
        rejected_.add(lost);
        if (lost != 0) warn("the collector rejected some of them");
        co_return true;
      }
      const auto& cause = rejected.error();
      warn(cause.summary);
      const auto retry_at = from_now(delays.next(cause.retry_after));
      if (cause.permanent() || flushing || retry_at > give_up_at) {
        (cause.kind == fault::refused ? rejected_ : failed_).add(count);
        co_return false;
      }
      while (!flushing && clock::now() < retry_at) co_await sleep(loop_, queue_poll_interval);
    }
  }

  std::shared_ptr<net::upstream_request> request_for(std::string_view spans) const {
    auto request = std::make_shared<net::upstream_request>();
    request->method = "POST";
    request->target = collector_.target;
    auto& headers = request->headers;
    headers.add_trusted("User-Agent", "eddy/" EDDY_VERSION);
    for (const auto& [name, text] : plan_.headers) {
      if (!is_hop_by_hop(name)) headers.set(name, text);
    }
    headers.set("Content-Type", "application/x-protobuf");
    auto body = otlp::export_request(plan_.resource, spans);
    if (plan_.gzip) {
      body = encode_whole(compression::gzip, body);
      headers.set("Content-Encoding", "gzip");
    }
    request->body = make_payload(pipeline_policy::defaults(), std::move(body));
    return request;
  }

  /// Returns how many spans the collector rejected.
  future<result<std::size_t>> post(std::shared_ptr<const net::upstream_request> request) {
    const auto due = from_now(plan_.timeout);
    net::call_result response;
    for (bool fresh = false;; fresh = true) {
      if (aborted.fired()) co_return fail(fault::unavailable, "eddy is shutting down");
      net::call_options options{[due] { return due; }};
      options.cancelled = &aborted;
      options.fresh_connection = fresh;
      auto calling = pool_.call(collector_.server, request, std::move(options));
      response = co_await calling;
      if (response) break;
      if (!aborted.fired() && response.error().when != net::call_failure::stage::stale) {
        co_return fail(fault::delivery, response.error().cause.summary);
      }
    }
    const auto status = response->status;
    if (status < 200 || status >= 300) {
      const bool temporary = status == 429 || (status >= 502 && status <= 504);
      error cause{temporary ? fault::delivery : fault::refused,
                  "the collector responded with " + std::to_string(status)};
      http::set_retry_after(status, response->headers, plan_.export_timeout, cause);
      co_return fail(std::move(cause));
    }
    auto collecting =
        collect_answer(response->body, pipeline_policy::defaults(), loop_, from_now(500ms));
    const auto body = co_await collecting;
    co_return body ? otlp::rejected_spans((*body)->bytes) : 0;
  }

  void warn(const std::string& problem) {
    if (warnings_.try_pass())
      log::write(log::level::warn, "cannot export spans", {{"error", problem}});
  }

  tracing_plan plan_;
  net::url collector_;
  scheduler& loop_;
  net::http_pool pool_;
  metrics::meter exported_;
  metrics::meter failed_;
  metrics::meter rejected_;
  throttle warnings_{1min};
};

void span_exporter::attach(observe::pipeline_observer& observer, const tracing_plan& plan,
                           metrics::registry& meters, scheduler& loop) {
  links_.remove_if([](const auto& link) { return link.expired(); });
  std::vector<std::shared_ptr<span_queue>> queues;
  for (const auto& collector : plan.collectors) {
    queues.push_back(std::make_shared<span_queue>(
        plan.max_queued, meters.add(spans_dropped, {{"reason", "queue_full"}})));
    const auto link = std::make_shared<collector_link>(plan, collector, meters, loop);
    links_.emplace_back(link);
    collector_link::run(link, queues.back());
  }
  observer.own = std::make_shared<span_subscriber>(std::move(queues));
  observer.sampler = {plan.ratio, plan.parent_based};
}

void span_exporter::flush() {
  for (const auto& one : links_) {
    if (const auto link = one.lock()) link->flushing = true;
  }
}

void span_exporter::abort() {
  for (const auto& one : links_) {
    if (const auto link = one.lock()) link->aborted.fire();
  }
}

bool span_exporter::finished() const {
  return std::ranges::all_of(links_, [](const auto& link) { return link.expired(); });
}

}  // namespace eddy::app
