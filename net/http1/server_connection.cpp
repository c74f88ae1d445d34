#include "net/http1/server_connection.hpp"

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "net/http/url.hpp"
#include "net/http1/outgoing_body.hpp"
#include "net/http1/tunnel.hpp"
#include "net/socket/proxy_protocol.hpp"

namespace eddy::net {
namespace {

using namespace std::chrono_literals;

constexpr auto drain_grace = 500ms;

/// A request that waits for the admission limiter is in no memory budget, so only small ones wait.
constexpr std::size_t max_held_back = std::size_t{8} << 10U;

std::string response_head(unsigned status, const header_block& headers, std::string_view date = {},
                          std::string_view framing = {}, std::string_view closing = {}) {
  const fmt::format_int digits{status};
  return concatenate({"HTTP/1.1 ",
                      {digits.data(), digits.size()},
                      " ",
                      reason_phrase(status),
                      "\r\n",
                      headers.wire(),
                      date,
                      framing,
                      closing,
                      "\r\n"});
}

}  // namespace

server_connection::server_connection(scheduler& loop, accepted_socket accepted,
                                     std::function<void()> on_hang_up,
                                     std::function<void()> on_slow)
    : caller_{std::make_shared<stream>(loop, std::move(accepted.socket)),
              std::move(accepted.remote_ip), nullptr, std::move(accepted.slot)},
      on_hang_up_{std::move(on_hang_up)},
      on_slow_{std::move(on_slow)},
      last_request_{caller_.slot.spare()} {
  caller_.link->on_unexpected_input = [this] { on_unexpected_input(); };
  caller_.link->on_write_blocked = [this] { watch_rate(); };
}

server_connection::~server_connection() {
  if (caller_.link) caller_.link->on_write_blocked = nullptr;
  if (request_) request_->on_wait = nullptr;
}

future<result<void>> server_connection::read_proxy_header(std::span<const address_range> trusted,
                                                          const limits& bounds) {
  if (!is_within(caller_.remote_ip, trusted)) {
    co_return fail(fault::invalid, "the peer is not in trusted_proxies");
  }
  const auto header = co_await caller_.link->read_preamble(proxy_protocol::header_size,
                                                           from_now(bounds.header_timeout));
  auto client = header.and_then(proxy_protocol::client_of);
  if (!client) co_return fail(std::move(client.error()));
  if (!client->empty()) caller_.remote_ip = std::move(*client);
  caller_.slot.set_client(client_id(caller_.remote_ip));
  co_return result<void>{};
}

future<result<void>> server_connection::start_tls(const tls_context& settings,
                                                  const limits& bounds) {
  awaits_head_ = true;
  watch_rate();
  auto secured =
      co_await caller_.link->start_tls(settings, nullptr, from_now(bounds.header_timeout));
  awaits_head_ = false;
  if (secured) {
    caller_.tls = std::make_shared<const tls_info>(caller_.link->tls()->info());
  } else {
    caller_.link->close();
  }
  co_return secured;
}

future<bool> server_connection::await_request(const limits& bounds) {
  const auto idle_timeout = phase_ == phase::fresh ? bounds.header_timeout : bounds.idle_timeout;
  phase_ = phase::idle;
  idle_since_ = clock::now();
  const auto deadline = later(idle_since_, idle_timeout);
  for (;;) {
    // Some clients follow a body with an empty line.
    while (caller_.link->unread().starts_with("\r\n")) caller_.link->consume(2);
    if (!caller_.link->unread().empty() && caller_.link->unread() != "\r") break;
    const auto status =
        co_await caller_.link->fill(last_request_ ? idle_since_ + drain_grace : deadline);
    if (status != io::ok) co_return false;
  }
  phase_ = phase::reading;
  auto& limiter = caller_.link->loop().admission();
  if (caller_.link->unread().size() > max_held_back || limiter.try_pass()) co_return true;
  caller_.link->shrink_buffer();
  co_await limiter.wait();
  co_return caller_.link->input_state() != io::broken;
}

future<std::optional<protocol_error>> server_connection::read_request(const pipeline_policy& policy,
                                                                      http_request& request) {
  const auto refuse = [this](protocol_error why) {
    last_request_ = true;
    return why;
  };
  policy_ = &policy;
  head_only_ = false;
  request_body_start_ = response_body_start_ = std::nullopt;
  request_ =
      make_recycled<incoming_message>(caller_.link, http_parser::subject::request, account());
  if (rate_watch_) rate_watch_->rate = {};
  for (auto deadline = never;;) {
    const auto complete = request_->parse_head();
    if (!complete) co_return refuse(complete.error());
    if (*complete) break;
    if (deadline == never) deadline = from_now(policy.limits.header_timeout);
    awaits_head_ = true;
    watch_rate();
    const auto status = co_await caller_.link->fill(deadline);
    awaits_head_ = false;
    if (too_slow_) {
      co_return refuse({408, "the header arrived slower than limits.min_transfer_rate"});
    }
    if (status == io::timed_out) {
      co_return refuse({408, "the header did not arrive within limits.header_timeout"});
    }
    if (status != io::ok) co_return refuse({400, "the header was cut short"});
  }

  request_body_start_ = caller_.link->bytes_consumed();
  auto& head = request_->head();
  head_only_ = head.method == "HEAD";
  last_request_ |= head.http_1_0 || !head.keep_alive;
  request.method = head.method;
  request.target = std::move(head.target);
  request.headers = std::move(head.headers);
  request.remote_ip = caller_.remote_ip;
  request.http_1_0 = head.http_1_0;
  request.upgrade = head.upgrade && !head.http_1_0 && request_->finished();
  request.tls = caller_.tls;
  if (request.method == "CONNECT") co_return refuse({501, "CONNECT is not served"});
  if (auto checked = normalise_target(request); !checked) {
    co_return refuse({400, checked.error().summary});
  }
  if (request_->finished()) caller_.link->release_consumed();
  phase_ = phase::handling;
  has_served_ = true;
  // The caller may have left while the request waited to begin.
  on_unexpected_input();
  co_return std::nullopt;
}

bool server_connection::caller_speaks_http2() const {
  if (caller_.tls) return caller_.link->tls()->chose_http2();
  return !has_served_ && caller_.link->unread().starts_with("PRI * HTTP/2");
}

caller_socket server_connection::hand_over() {
  caller_.link->on_unexpected_input = nullptr;
  caller_.link->on_write_blocked = nullptr;
  return std::move(caller_);
}

future<result<std::shared_ptr<const payload>>> server_connection::read_body(
    const http_request& request, std::function<void()> on_progress) {
  request_->on_progress = std::move(on_progress);
  request_->on_wait = [this] { watch_rate(); };
  // A streamed upload can fill the buffer. Reading then stops, and would not notice a hang-up.
  if (!request_->finished() && request_->length().value_or(SIZE_MAX) > small_body_bytes) {
    caller_.link->watch_for_reset();
  }
  return request_->receive_body(request.headers, from_now(policy_->limits.idle_timeout));
}

std::optional<budget_user> server_connection::assign(std::uint32_t route) {
  if (!caller_.slot.assign(route)) return std::nullopt;
  request_->charge_to(account());
  return caller_.slot.user();
}

std::optional<instant> server_connection::idle_since() const {
  if (phase_ != phase::idle || caller_.slot.spare()) return std::nullopt;
  return idle_since_;
}

void server_connection::watch_rate() {
  if (!rate_watch_) {
    rate_watch_ = std::make_unique<rate_watch>(caller_.link->loop(), [this] { sample_rate(); });
  }
  if (std::exchange(rate_watch_->sampling, true)) return;
  rate_watch_->next_sample.set(from_now(transfer_rate::sample_period));
}

// Only time spent waiting for the caller counts against it. A long poll, an event stream and a
// quiet WebSocket all wait for the upstream instead.
void server_connection::sample_rate() {
  rate_watch_->sampling = false;
  const bool unread = caller_.link->writing();
  if (!unread && !awaits_head_ && !waiting_for_caller()) return;

  const bool holds_memory = unread || (request_ && request_->buffering());
  const bool slow =
      !rate_watch_->rate.keeps_up(caller_.link->bytes_moved(), policy_->limits.min_transfer_rate);
  if (!slow || !caller_.in_the_way(account(), holds_memory)) return watch_rate();

  too_slow_ = last_request_ = true;
  on_slow_();
  if (unread) {
    caller_.link->reset();
  } else if (awaits_head_) {
    caller_.link->reschedule_fill(clock::now());
  } else {
    request_->cut_as_slow();
  }
}

void server_connection::on_unexpected_input() {
  if (request_) request_->count_read_ahead();
  const auto state = caller_.link->input_state();
  if (state == io::ok) return;
  if (phase_ == phase::responding) {
    if (response_stream_ != nullptr) response_stream_->abort();
  } else if (phase_ == phase::handling && state == io::broken) {
    on_hang_up_();
  } else if (phase_ == phase::handling && !probed_) {
    probe_half_close();
  }
}

// A caller that has half-closed looks like one that has left, until we write to it. Every response
// starts with "H", so that byte can be sent early as a probe.
detached server_connection::probe_half_close() {
  probed_ = first_byte_sent_ = true;
  const auto connection = caller_.link;
  const auto status = co_await connection->write(policy_->limits.idle_timeout, "H");
  if (status == io::ok) connection->watch_for_reset();
}

std::string_view server_connection::unsent_part(std::string_view head) {
  return head.substr(std::exchange(first_byte_sent_, false) ? 1 : 0);
}

void server_connection::send_informational(unsigned status, const header_block& headers) {
  if (phase_ != phase::handling || request_->head().http_1_0) return;
  write_informational(response_head(status, headers));
}

detached server_connection::write_informational(std::string head) {
  const auto connection = caller_.link;
  const auto sent = co_await connection->write(policy_->limits.idle_timeout, unsent_part(head));
  if (sent == io::timed_out) connection->close();
}

bool server_connection::can_discard_body() const {
  return request_->untouched() && !request_->expects_continue() && request_->length() &&
         request_->length() <= small_body_bytes;
}

future<bool> server_connection::discard_body() {
  const header_block undescribed;
  const auto body =
      co_await request_->receive_body(undescribed, from_now(policy_->limits.header_timeout));
  co_return body.has_value();
}

std::string server_connection::head_of(const http_response& response,
                                       std::optional<std::uint64_t> length, bool chunked) const {
  const framing_line framed{length};
  return response_head(response.status, response.headers,
                       response.headers.find("Date") ? "" : date_line(),
                       length || chunked ? framed.text() : "",
                       last_request_ && response.status != 101 ? "Connection: close\r\n" : "");
}

future<result<void>> server_connection::respond(http_response response) {
  static const payload no_body;
  const auto& body = response.body ? *response.body : no_body;
  const auto status = response.status;
  phase_ = phase::responding;
  request_->on_progress = nullptr;

  const auto frame = framing_of(response, body, head_only_);
  // A whole body is chunked only to carry its trailers.
  const bool has_trailers = !body.stream && body.trailers && !body.trailers->empty();
  const bool chunked =
      frame.sends_body && (!frame.length || has_trailers) && !request_->head().http_1_0;
  // An upstream that answers early may still be reading the upload.
  const bool still_uploading = body.stream && !request_->untouched();
  if (!request_->finished() && !can_discard_body() && !still_uploading) last_request_ = true;

  const auto head = head_of(response, chunked ? std::nullopt : frame.length, chunked);
  const auto idle_timeout =
      body.stream ? policy_->limits.stream_timeout : policy_->limits.idle_timeout;
  const auto chunks = chunked && has_trailers ? last_chunk(body.bytes, *body.trailers) : "";
  const auto bytes = frame.sends_body ? std::string_view{chunked ? chunks : body.bytes} : "";
  const auto unsent = unsent_part(head);
  response_body_start_ = caller_.link->bytes_sent() + unsent.size();
  const auto sent = co_await caller_.link->write_batched(idle_timeout, unsent, bytes);
  if (sent != io::ok) {
    caller_.link->reset();
    co_return result<void>{};
  }
  if (status == 101) {
    request_.reset();
    if (auto* other_side = dynamic_cast<tunnel*>(body.stream.get())) {
      co_await other_side->join(*caller_.link, idle_timeout, account());
    }
    co_return result<void>{};
  }
  if (body.stream && frame.sends_body) {
    auto pumped = co_await stream_body(body, chunked);
    if (!pumped) co_return fail(std::move(pumped.error()));
    if (!*pumped) co_return result<void>{};
  }
  if (!last_request_ && !request_->finished() && can_discard_body()) co_await discard_body();
  if (last_request_ || !request_->finished()) co_return result<void>{};
  std::exchange(request_, nullptr)->abort();
  phase_ = phase::complete;
  co_return result<void>{};
}

future<result<bool>> server_connection::stream_body(const payload& body, bool chunked) {
  // A length or chunking shows the caller that a body was cut short. Without either, only a TCP
  // reset does.
  const bool unframed = !chunked && !body.stream->length();
  if (unframed) caller_.link->reset_on_close(true);
  const auto idle_timeout = policy_->limits.stream_timeout;
  response_stream_ = body.stream.get();
  auto pumped = co_await pump(*body.stream, *caller_.link, chunked, idle_timeout);
  if (pumped && chunked) {
    const auto rest = last_chunk({}, body.trailers ? *body.trailers : header_block{});
    const auto ended = co_await caller_.link->write(idle_timeout, rest);
    if (ended != io::ok) pumped = tl::unexpected{pump_failure{}};
  }
  response_stream_ = nullptr;
  if (pumped && unframed) caller_.link->reset_on_close(false);
  if (pumped) co_return true;
  const bool caller_left = !pumped.error().source || caller_.link->input_state() != io::ok;
  if (caller_left || unframed) caller_.link->reset();
  if (caller_left) co_return false;
  co_return fail(*pumped.error().source);
}

std::uint64_t server_connection::body_bytes_received() const {
  const auto end = caller_.link->bytes_consumed();
  return end - std::min(request_body_start_.value_or(end), end);
}

std::uint64_t server_connection::body_bytes_sent() const {
  const auto end = caller_.link->bytes_sent();
  return end - std::min(response_body_start_.value_or(end), end);
}

void server_connection::drain() {
  last_request_ = true;
  if (phase_ == phase::idle) caller_.link->reschedule_fill(idle_since_ + drain_grace);
}

void server_connection::abort_response() {
  if (response_stream_ == nullptr) return;
  // The pump waits in either a read or a write. If aborting the read did not end it, a reset does.
  const auto connection = caller_.link;
  response_stream_->abort();
  if (response_stream_ != nullptr) connection->reset();
}

future<void> server_connection::close() {
  caller_.link->on_unexpected_input = nullptr;
  caller_.link->on_write_blocked = nullptr;
  if (rate_watch_) rate_watch_->next_sample.cancel();
  const bool more_coming = (request_ && !request_->finished()) || !caller_.link->unread().empty();
  if (request_) request_->abort();
  return caller_.close(more_coming);
}

}  // namespace eddy::net
