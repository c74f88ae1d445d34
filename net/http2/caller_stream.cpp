#include "net/http2/caller_stream.hpp"

#include <utility>

#include <fmt/format.h>

#include "core/http/grpc.hpp"
#include "net/http/framing.hpp"
#include "net/http2/server_session.hpp"

namespace eddy::net::http2 {
namespace {

std::string_view view_of(const fmt::format_int& digits) { return {digits.data(), digits.size()}; }

}  // namespace

caller_stream::caller_stream(server_session& connection, scheduler& loop, memory_account account)
    : stream_base{loop, account, true}, connection_{connection}, closing_{loop} {}

std::optional<protocol_error> caller_stream::take_request(http_request& request) {
  auto malformed = head_.take_request(request, connection_.bounds().max_header_bytes);
  request.remote_ip = connection_.socket().remote_ip;
  request.tls = connection_.socket().tls;
  head_only_ = request.method == "HEAD";
  is_grpc_ = request.grpc;
  return malformed;
}

void caller_stream::set_policy(const pipeline_policy& policy) {
  in_.charge_to({policy, in_.account().user()});
}

std::optional<budget_user> caller_stream::assign(std::uint32_t route) {
  auto slot = connection_.slot_for(route);
  if (!slot) return std::nullopt;
  slot_ = std::move(*slot);
  in_.charge_to({in_.account().policy(), slot_.user()});
  return slot_.user();
}

future<result<std::shared_ptr<const payload>>> caller_stream::read_body(
    const http_request& request, std::function<void()> on_progress) {
  in_.on_progress = std::move(on_progress);
  const auto deadline = in_.ended() ? never : from_now(request_limits().idle_timeout);
  return in_.receive_body(request.headers, deadline);
}

void caller_stream::on_wait(bool expects_continue) {
  if (expects_continue) send_informational(100, {});
  if (is_open()) connection_.watch_rates();
}

void caller_stream::send_informational(unsigned status, const header_block& headers) {
  if (!is_open() || responding_) return;
  const fmt::format_int digits{status};
  session_->send_informational(*this, {{{":status", view_of(digits)}}, headers, {}});
}

future<result<void>> caller_stream::respond(http_response response) {
  static const payload no_body;
  responding_ = true;
  in_.on_progress = nullptr;
  if (response.status < 200) reset(error_code::internal);
  if (!is_open()) co_return result<void>{};

  const auto& body = response.body ? *response.body : no_body;
  const auto frame = framing_of(response, body, head_only_);
  const bool has_body = frame.sends_body && (body.stream || !body.bytes.empty() || body.trailers);
  if (has_body) out_.start(response.body);
  // gRPC clients would show these two as metadata.
  const bool plain = !is_grpc_;
  const fmt::format_int status{response.status};
  const fmt::format_int length{frame.length.value_or(0)};
  const bool dated = plain && !response.headers.find("Date");
  session_->send_response(*this,
                          {{{":status", view_of(status)}},
                           response.headers,
                           {{"date", dated ? date_value() : ""},
                            {"content-length", plain && frame.length ? view_of(length) : ""}}},
                          has_body);
  if (has_body) connection_.watch_rates();
  pull();
  while (is_open() && !sent_all_) co_await closing_.wait();

  const auto broken = out_.failure();
  const bool reading = out_.reading();
  out_.stop();
  if (reading) body.stream->abort();
  if (broken) co_return fail(*broken);
  co_return result<void>{};
}

void caller_stream::on_source_failure() {
  if (!is_grpc_ || !is_open()) return reset(error_code::internal);
  out_.end_early();
  session_->resume(*this);
}

header_block caller_stream::trailers() const {
  if (out_.failure()) return grpc::status_fields(grpc::code::unavailable, "the response broke off");
  const auto& own = out_.source()->trailers;
  return own ? *own : header_block{};
}

void caller_stream::abort_response() {
  // A copy, since the abort may make `out_` release its source.
  const auto source = out_.source();
  if (!is_open() || !source || !source->stream) return;
  if (out_.reading()) return source->stream->abort();
  reset(error_code::cancel);
}

void caller_stream::on_event() {
  if (is_open()) {
    if (head_done_ && !std::exchange(announced_, true)) {
      connection_.announce(std::static_pointer_cast<caller_stream>(shared_from_this()));
    } else if (responding_) {
      connection_.watch_rates();
      if (sent_all_) closing_.signal();
    }
    return;
  }
  if (const auto notify = std::exchange(on_hang_up, nullptr); notify && !responding_) notify();
  if (!announced_) in_.discard();
  closing_.signal();
}

void caller_stream::finish() {
  on_hang_up = nullptr;
  stalled_for_ = {};
  if (!sent_all_) reset(error_code::internal);
  // Some clients lose a response that a reset follows at once, so an upload gets a moment to end.
  // A gRPC client waits for the reset.
  if (is_grpc_) reset(error_code::none);
  in_.discard();
  slot_ = {};
}

// Only time spent waiting for the caller counts against it. A gRPC stream may pause between its
// messages, as a WebSocket may.
bool caller_stream::sample() {
  if (sent_all_) {
    constexpr std::chrono::seconds upload_grace{2};
    stalled_for_ += transfer_rate::sample_period;
    if (stalled_for_ >= upload_grace) reset(error_code::none);
    return is_open();
  }
  const bool unread = !out_.unsent().empty();
  const bool moved = std::exchange(moved_at_sample_, bytes_moved()) != bytes_moved();
  stalled_for_ = unread && !moved ? stalled_for_ + transfer_rate::sample_period : duration{};
  if (!unread && (!in_.waiting() || (is_grpc_ && !in_.buffering()))) return false;

  const auto& bounds = request_limits();
  if (unread &&
      stalled_for_ >= (out_.source()->stream ? bounds.stream_timeout : bounds.idle_timeout)) {
    reset(error_code::cancel);
    return false;
  }
  if (rate_.keeps_up(bytes_moved(), bounds.min_transfer_rate) ||
      !connection_.socket().in_the_way(in_.account(), unread || in_.buffering())) {
    return true;
  }
  connection_.report_slow();
  if (unread) {
    reset(error_code::enhance_your_calm);
  } else {
    in_.cut_as_slow();
  }
  return false;
}

}  // namespace eddy::net::http2
