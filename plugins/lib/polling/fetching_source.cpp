#include "plugins/lib/polling/fetching_source.hpp"

#include "core/message/body_stream.hpp"
#include "plugins/lib/evaluation/pacing.hpp"

namespace eddy::polling {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family fetch_failures{"eddy_fetch_failures_total", metrics::kind::counter,
                                         "Requests of an input that gave no usable answer."};

}  // namespace

void fetching_source::open(const plugin::host& here) {
  if (!verb) verb = bloblang::interpolation::compile("GET").value();
  // The subject's own body is never sent.
  if (!payload) payload.emplace();
  // `fetch` does its own retries, which are logged and respect Retry-After.
  if (!retries) retries = 0;
  if (!timeout) timeout = 5s;
  exchange_ = std::make_shared<exchange>();
  exchange_->policy = here.pipeline.policy;
  backoff_.emplace(backoff{std::max<duration>(retry_delay(), 10ms),
                           std::max<duration>(max_retry_backoff, 10ms)});
  failures_ = here.meter(fetch_failures);
  health_->open(here, false);
  // The first request has no cursor or previous response to read. Sending `?after=null` would name
  // a wrong cursor.
  url.omit_nulls();
  payload->omit_nulls();
  for (auto& [name, text] : headers) text.omit_nulls();
  connect(here);
}

void fetching_source::stop() { exchange_->caller_gone.fire(); }

future<std::optional<message>> fetching_source::fetch(message subject, const plugin::host& here,
                                                      bool streams) {
  subject.meta.rebind(exchange_);
  const batch request{std::move(subject)};
  while (!stopped()) {
    if (clock::now() < next_call_) {
      co_await sleep_until(next_call_, here);
      continue;
    }
    auto called = co_await call(request, 0, http::response_use::fetched, here);
    next_call_ = from_now(min_interval);
    if (!called.failure) {
      auto reading = to_message(std::move(*called.answer), here, streams);
      auto fetched = co_await reading;
      // A stream may stay quiet for long after it has begun.
      if (fetched && streams) health_->report_working(here);
      if (fetched) co_return std::move(*fetched);
      called = {std::move(fetched.error())};
    }
    called.answer.reset();
    auto waiting = back_off(std::move(*called.failure), here);
    co_await waiting;
  }
  co_return std::nullopt;
}

future<result<message>> fetching_source::to_message(response fetched, const plugin::host& here,
                                                    bool streams) {
  if (const auto arriving = fetched.body()->stream; arriving && !streams) {
    const cancellation::watch stop_reading{stopping(), [&] { arriving->abort(); }};
    auto collecting =
        collect_answer(fetched.body(), *exchange_->policy, here.loop, from_now(*timeout));
    auto whole = co_await collecting;
    if (!whole) co_return fail(std::move(whole.error()));
    fetched.messages.front().set_body(std::move(*whole));
  }
  message made{fetched.body(), blank_metadata()};
  made.from_service = true;
  set_response_metadata(fetched, made.meta);
  co_return made;
}

future<void> fetching_source::back_off(error cause, const plugin::host& here) {
  if (stopped()) co_return;
  failures_.add();
  health_->report_failure(cause.summary, here);
  here.log(log::level::error, "fetch failed; it will be tried again", nullptr,
           {{"error", cause.summary}});
  co_await backoff_->wait(here.loop, cause, *exchange_);
}

void fetching_source::reset_backoff(const plugin::host& here) {
  backoff_->reset();
  health_->report_working(here);
}

future<void> fetching_source::sleep_until(instant due, const plugin::host& here) const {
  return evaluation::sleep_until(here.loop, due, stopping());
}

}  // namespace eddy::polling
