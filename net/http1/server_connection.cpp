#include "net/http1/server_connection.hpp"

#include <array>
#include <ctime>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "net/http/client_address.hpp"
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

std::string_view date_line() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::array<char, 64> line;
  thread_local std::size_t size = 0;
  if (const auto now = std::time(nullptr); now != formatted_at) {
    std::tm parts{};
    ::gmtime_r(&now, &parts);
    size = std::strftime(line.data(), line.size(), "Date: %a, %d %b %Y %T GMT\r\n", &parts);
    formatted_at = now;
  }
  return {line.data(), size};
}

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

struct server_connection::framing {
  bool sends_body = true;
  std::optional<std::uint64_t> length;
  bool chunked = false;
};

server_connection::server_connection(scheduler& loop, accepted_socket accepted,
                                     std::function<void()> on_hang_up,
                                     std::function<void()> on_slow)
    : stream_{std::make_shared<stream>(loop, std::move(accepted.socket))},
      remote_ip_{std::move(accepted.remote_ip)},
      slot_{std::move(accepted.slot)},
      on_hang_up_{std::move(on_hang_up)},
      on_slow_{std::move(on_slow)},
      last_request_{slot_.spare()} {
  stream_->on_unexpected_input = [this] { on_unexpected_input(); };
  stream_->on_write_blocked = [this] { watch_rate(); };
}

server_connection::~server_connection() {
  stream_->on_write_blocked = nullptr;
  if (request_) request_->on_wait = nullptr;
}

future<result<void>> server_connection::read_proxy_header(std::span<const address_range> trusted,
                                                          const limits& bounds) {
  if (!is_within(remote_ip_, trusted)) {
    co_return fail(fault::invalid, "the peer is not in trusted_proxies");
  }
  const auto header =
      co_await stream_->read_preamble(proxy_protocol::header_size, from_now(bounds.header_timeout));
  auto client = header.and_then(proxy_protocol::client_of);
  if (!client) co_return fail(std::move(client.error()));
  if (!client->empty()) remote_ip_ = std::move(*client);
  slot_.set_client(client_id(remote_ip_));
  co_return result<void>{};
}

future<result<void>> server_connection::start_tls(const tls_context& settings,
                                                  const limits& bounds) {
  awaits_head_ = true;
  watch_rate();
  auto secured = co_await stream_->start_tls(settings, nullptr, from_now(bounds.header_timeout));
  awaits_head_ = false;
  if (secured) {
    tls_ = std::make_shared<const tls_info>(stream_->tls()->info());
  } else {
    stream_->close();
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
    while (stream_->unread().starts_with("\r\n")) stream_->consume(2);
    if (!stream_->unread().empty() && stream_->unread() != "\r") break;
    const auto status =
        co_await stream_->fill(last_request_ ? idle_since_ + drain_grace : deadline);
    if (status != io::ok) co_return false;
  }
  phase_ = phase::reading;
  auto& limiter = stream_->loop().admission();
  if (stream_->unread().size() > max_held_back || limiter.try_pass()) co_return true;
  stream_->shrink_buffer();
  co_await limiter.wait();
  co_return stream_->input_state() != io::broken;
}

future<std::optional<protocol_error>> server_connection::read_request(const pipeline_policy& policy,
                                                                      http_request& request) {
  const auto refuse = [this](protocol_error why) {
    last_request_ = true;
    return why;
  };
  policy_ = &policy;
  head_only_ = false;
  request_ = make_recycled<incoming_message>(stream_, http_parser::subject::request, account());
  if (rate_watch_) rate_watch_->rate = {};
  for (auto deadline = never;;) {
    const auto complete = request_->parse_head();
    if (!complete) co_return refuse(complete.error());
    if (*complete) break;
    if (deadline == never) deadline = from_now(policy.limits.header_timeout);
    awaits_head_ = true;
    watch_rate();
    const auto status = co_await stream_->fill(deadline);
    awaits_head_ = false;
    if (too_slow_) {
      co_return refuse({408, "the header arrived slower than limits.min_transfer_rate"});
    }
    if (status == io::timed_out) {
      co_return refuse({408, "the header did not arrive within limits.header_timeout"});
    }
    if (status != io::ok) co_return refuse({400, "the header was cut short"});
  }

  auto& head = request_->head();
  head_only_ = head.method == "HEAD";
  last_request_ |= head.http_1_0 || !head.keep_alive;
  request.method = head.method;
  request.target = std::move(head.target);
  request.headers = std::move(head.headers);
  request.remote_ip = remote_ip_;
  request.http_1_0 = head.http_1_0;
  request.upgrade = head.upgrade && !head.http_1_0 && request_->finished();
  request.tls = tls_;
  if (request.method == "CONNECT") co_return refuse({501, "CONNECT is not served"});
  if (auto checked = normalise_target(request); !checked) {
    co_return refuse({400, checked.error().summary});
  }
  if (request_->finished()) stream_->release_consumed();
  phase_ = phase::handling;
  // The caller may have left while the request waited to begin.
  on_unexpected_input();
  co_return std::nullopt;
}

void server_connection::identify_client(http_request& request,
                                        std::span<const address_range> trusted) {
  if (!is_within(remote_ip_, trusted)) return;
  request.proxy_ip = remote_ip_;
  request.remote_ip = forwarded_client(request.headers, remote_ip_, trusted);
  slot_.set_client(client_id(request.remote_ip));
}

future<result<std::shared_ptr<const payload>>> server_connection::read_body(
    const http_request& request, std::function<void()> on_progress) {
  request_->on_progress = std::move(on_progress);
  request_->on_wait = [this] { watch_rate(); };
  // A streamed upload can fill the buffer. Reading then stops, and would not notice a hang-up.
  if (!request_->finished() && request_->length().value_or(SIZE_MAX) > small_body_bytes) {
    stream_->watch_for_reset();
  }
  return request_->receive_body(request.headers, from_now(policy_->limits.idle_timeout));
}

std::optional<budget_user> server_connection::assign(std::uint32_t route) {
  if (!slot_.assign(route)) return std::nullopt;
  request_->set_account(account());
  return slot_.user();
}

std::optional<instant> server_connection::idle_since() const {
  if (phase_ != phase::idle || slot_.spare()) return std::nullopt;
  return idle_since_;
}

void server_connection::watch_rate() {
  if (!rate_watch_) {
    rate_watch_ = std::make_unique<rate_watch>(stream_->loop(), [this] { sample_rate(); });
  }
  if (std::exchange(rate_watch_->sampling, true)) return;
  rate_watch_->next_sample.set(from_now(transfer_rate::sample_period));
}

// Only time spent waiting for the caller counts against it. A long poll, an event stream and a
// quiet WebSocket all wait for the upstream instead.
void server_connection::sample_rate() {
  rate_watch_->sampling = false;
  const bool unread = stream_->writing();
  if (!unread && !awaits_head_ && !waiting_for_caller()) return;

  const bool holds_memory = unread || (request_ && request_->buffering());
  const bool slow =
      !rate_watch_->rate.keeps_up(stream_->bytes_moved(), policy_->limits.min_transfer_rate);
  const bool in_the_way = slow && (slot_.spare() || (holds_memory && account().crowds_others()) ||
                                   (slot_.room_is_short() && !slot_.standing().both()));
  if (!in_the_way) return watch_rate();

  too_slow_ = last_request_ = true;
  on_slow_();
  if (unread) {
    stream_->reset();
  } else if (awaits_head_) {
    stream_->reschedule_fill(clock::now());
  } else {
    request_->cut_as_slow();
  }
}

void server_connection::on_unexpected_input() {
  if (request_) request_->count_read_ahead();
  const auto state = stream_->input_state();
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
  const auto connection = stream_;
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
  const auto connection = stream_;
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

std::string server_connection::head_of(const http_response& response, const framing& frame) const {
  const framing_line framed{frame.length};
  return response_head(response.status, response.headers,
                       response.headers.find("Date") ? "" : date_line(),
                       frame.length || frame.chunked ? framed.text() : "",
                       last_request_ && response.status != 101 ? "Connection: close\r\n" : "");
}

future<result<void>> server_connection::respond(http_response response) {
  static const payload no_body;
  const auto& body = response.body ? *response.body : no_body;
  const auto status = response.status;
  phase_ = phase::responding;
  request_->on_progress = nullptr;

  framing frame{.length = length_of(body)};
  if (status < 200 || status == 204) {
    frame = {.sends_body = false};
  } else if (status == 205) {
    frame = {.sends_body = false, .length = 0};
  } else if (head_only_ || status == 304) {
    frame = {.sends_body = false, .length = response.omitted_length};
    if (!body.bytes.empty() && status != 304) frame.length = body.bytes.size();
  }
  frame.chunked = frame.sends_body && !frame.length && !request_->head().http_1_0;
  // An upstream that answers early may still be reading the upload.
  const bool still_uploading = body.stream && !request_->untouched();
  if (!request_->finished() && !can_discard_body() && !still_uploading) last_request_ = true;

  const auto head = head_of(response, frame);
  const auto idle_timeout =
      body.stream ? policy_->limits.stream_timeout : policy_->limits.idle_timeout;
  const auto bytes = frame.sends_body ? std::string_view{body.bytes} : std::string_view{};
  const auto sent = co_await stream_->write_batched(idle_timeout, unsent_part(head), bytes);
  if (sent != io::ok) {
    stream_->reset();
    co_return result<void>{};
  }
  if (status == 101) {
    request_.reset();
    if (auto* other_side = dynamic_cast<tunnel*>(body.stream.get())) {
      co_await other_side->join(*stream_, idle_timeout, account());
    }
    co_return result<void>{};
  }
  if (body.stream && frame.sends_body) {
    auto pumped = co_await stream_body(*body.stream, frame.chunked);
    if (!pumped) co_return fail(std::move(pumped.error()));
    if (!*pumped) co_return result<void>{};
  }
  if (!last_request_ && !request_->finished() && can_discard_body()) co_await discard_body();
  if (last_request_ || !request_->finished()) co_return result<void>{};
  std::exchange(request_, nullptr)->abort();
  phase_ = phase::complete;
  co_return result<void>{};
}

future<result<bool>> server_connection::stream_body(body_stream& body, bool chunked) {
  // A length or chunking shows the caller that a body was cut short. Without either, only a TCP
  // reset does.
  const bool unframed = !chunked && !body.length();
  if (unframed) stream_->reset_on_close(true);
  response_stream_ = &body;
  const auto pumped = co_await pump(body, *stream_, chunked, policy_->limits.stream_timeout);
  response_stream_ = nullptr;
  if (pumped && unframed) stream_->reset_on_close(false);
  if (pumped) co_return true;
  const bool caller_left = !pumped.error().source || stream_->input_state() != io::ok;
  if (caller_left || unframed) stream_->reset();
  if (caller_left) co_return false;
  co_return fail(*pumped.error().source);
}

void server_connection::drain() {
  last_request_ = true;
  if (phase_ == phase::idle) stream_->reschedule_fill(idle_since_ + drain_grace);
}

void server_connection::abort_response() {
  if (response_stream_ == nullptr) return;
  // The pump waits in either a read or a write. If aborting the read did not end it, a reset does.
  const auto connection = stream_;
  response_stream_->abort();
  if (response_stream_ != nullptr) connection->reset();
}

future<void> server_connection::close() {
  stream_->on_unexpected_input = nullptr;
  stream_->on_write_blocked = nullptr;
  if (rate_watch_) rate_watch_->next_sample.cancel();
  const bool more_coming = (request_ && !request_->finished()) || !stream_->unread().empty();
  if (request_) request_->abort();
  if (more_coming || stream_->tls() != nullptr) stream_->finish_sending();
  // Lingering close: closing with unread input sends a reset, which can destroy the response on its
  // way. It is brief if others need the connection's slot.
  const auto latest = from_now(slot_.room_is_short() ? 200ms : 10s);
  for (auto status = io::ok; more_coming && status == io::ok;) {
    stream_->consume(stream_->unread().size());
    status = co_await stream_->fill(std::min(latest, from_now(2s)));
    if (clock::now() >= latest) break;
  }
  stream_->close();
}

}  // namespace eddy::net
