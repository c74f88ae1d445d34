#include "net/http2/server_session.hpp"

#include <algorithm>
#include <utility>

#include "core/base/recycled.hpp"

namespace eddy::net::http2 {
namespace {

/// How long a draining connection waits for its caller to notice. Later streams are refused.
constexpr std::chrono::milliseconds shutdown_grace{500};

}  // namespace

server_session::server_session(caller_socket caller, owner& served_by)
    : session{caller.link, served_by.policy().limits, true},
      caller_{std::move(caller)},
      owner_{served_by},
      timeout_{loop(), [this] { on_timeout(); }},
      next_sample_{loop(), [this] { sample_rates(); }} {}

future<void> server_session::run() {
  start();
  // A spare slot is for one probe.
  if (caller_.slot.spare()) drain();
  co_await ended_.get_future();
  timeout_.cancel();
  next_sample_.cancel();
  // A client acknowledges settings and data for as long as it reads.
  co_await caller_.close(caller_.link->input_state() == io::ok);
}

std::shared_ptr<stream_base> server_session::accept_stream() {
  head_due_ = never;
  return make_recycled<caller_stream>(*this, loop(), memory_account{pipeline_policy::defaults()});
}

void server_session::announce(std::shared_ptr<caller_stream> request) {
  idle_since_ = never;
  request->set_policy(owner_.policy());
  owner_.on_request(std::move(request));
}

std::optional<connection_slot> server_session::slot_for(std::uint32_t route) {
  if (!caller_.slot.assign(route)) return std::nullopt;
  // The connection's own slot allows for one call to an upstream.
  return caller_.slot.another(streams().size() > 1 ? 1 : 0);
}

std::optional<instant> server_session::idle_since() const {
  if (ended() || idle_since_ == never || caller_.slot.spare()) return std::nullopt;
  return idle_since_;
}

void server_session::drain() {
  if (draining() || ended()) return;
  phase_ = phase::announced;
  go_away_at_ = from_now(shutdown_grace);
  announce_shutdown();
}

void server_session::on_round() {
  if (phase_ == phase::announced && shutdown_seen()) go_away_at_ = instant{};
  if (streams().empty() && idle_since_ == never) idle_since_ = clock::now();
  const auto& limits = owner_.policy().limits;
  if (has_settings() && !within_header_block()) {
    head_due_ = never;
  } else if (head_due_ == never) {
    head_due_ = from_now(limits.header_timeout);
  }
  const bool may_idle = idle_since_ != never && phase_ != phase::announced;
  timeout_.set(std::min(
      {head_due_, go_away_at_, may_idle ? later(idle_since_, limits.idle_timeout) : never}));
}

void server_session::on_timeout() {
  const auto self = shared_from_this();
  const auto now = clock::now();
  if (now >= head_due_) return end("the header did not arrive within limits.header_timeout");
  if (now >= go_away_at_) {
    go_away_at_ = never;
    phase_ = phase::closing;
    if (idle_since_ != never) idle_since_ = now;
    return go_away();
  }
  if (phase_ == phase::closing) return end("the caller reads nothing");
  drain();
}

void server_session::watch_rates() {
  if (!std::exchange(sampling_, true)) next_sample_.set(from_now(transfer_rate::sample_period));
}

void server_session::sample_rates() {
  const auto self = shared_from_this();
  sampling_ = false;
  // A copy, since a stream that is cut leaves the list.
  for (const auto& one : std::vector{streams()}) {
    if (one->is_open() && static_cast<caller_stream&>(*one).sample()) watch_rates();
  }
}

}  // namespace eddy::net::http2
