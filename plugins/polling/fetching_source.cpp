#include "plugins/polling/fetching_source.hpp"

#include <charconv>

#include "core/body_stream.hpp"
#include "plugins/flow/pacing.hpp"

namespace eddy::polling {
namespace {

using namespace std::chrono_literals;

constexpr metrics::family fetch_failures{"eddy_fetch_failures_total", metrics::kind::counter,
                                         "Requests of an input that gave no usable answer."};

/// Zero unless the answer gives a number of seconds.
duration retry_after(const std::optional<http_response>& answer) {
  const auto digits = answer ? answer->headers.find("Retry-After").value_or("") : "";
  std::uint32_t seconds = 0;
  std::from_chars(digits.begin(), digits.end(), seconds);
  return std::chrono::seconds{seconds};
}

}  // namespace

void fetching_source::open(const plugin::host& here) {
  if (!verb) verb = "GET";
  // The subject's own body is never sent.
  if (!payload) payload.emplace();
  // `fetch` has retries of its own, which are logged and heed Retry-After.
  if (!retries) retries = 0;
  if (!timeout) timeout = 5s;
  own_ = std::make_shared<exchange>();
  own_->rules = here.pipeline.rules;
  gaps_.emplace(std::max<duration>(retry_period, 10ms),
                std::max<duration>(max_retry_backoff, 10ms));
  failures_ = here.meter(fetch_failures);
  connect(here);
}

void fetching_source::stop() { own_->caller_gone.fire(); }

future<std::optional<message>> fetching_source::fetch(message subject, const plugin::host& here,
                                                      bool streams) {
  subject.meta.rebind(own_);
  const batch request{std::move(subject)};
  while (!stopped()) {
    auto called = co_await call(request, 0, http::answer_use::fetched, here);
    if (!called.failure) {
      auto reading = to_message(std::move(*called.answer), here, streams);
      auto answer = co_await reading;
      if (answer) co_return std::move(*answer);
      called = {std::move(answer.error())};
    }
    const auto asked_for = retry_after(std::exchange(called.answer, std::nullopt));
    auto waiting = back_off(std::move(*called.failure), here, asked_for);
    co_await waiting;
  }
  co_return std::nullopt;
}

future<result<message>> fetching_source::to_message(http_response answer, const plugin::host& here,
                                                    bool streams) {
  if (const auto arriving = answer.body->stream; arriving && !streams) {
    const cancellation::watch stop_reading{stopping(), [&] { arriving->abort(); }};
    auto collecting = collect_answer(answer.body, *own_->rules, here.loop, from_now(*timeout));
    auto whole = co_await collecting;
    if (!whole) co_return fail(std::move(whole.error()));
    answer.body = std::move(*whole);
  }
  message made{std::move(answer.body), own_keys()};
  made.from_service = true;
  record_answer(answer, made.meta);
  co_return made;
}

future<void> fetching_source::back_off(error cause, const plugin::host& here, duration at_least) {
  if (stopped()) co_return;
  failures_.add();
  here.log(log::level::error, "fetch failed; it will be tried again", nullptr,
           {{"error", cause.summary}});
  co_await sleep_until(from_now(std::max(gaps_->next(), std::min<duration>(at_least, 1h))), here);
}

future<void> fetching_source::sleep_until(instant due, const plugin::host& here) const {
  return flow::sleep_until(here.loop, due, stopping());
}

}  // namespace eddy::polling
