#include "net/http2/client_session.hpp"

#include <utility>

namespace eddy::net::http2 {

client_session::client_session(std::shared_ptr<stream> socket, const limits& bounds,
                               std::function<void(bool)> on_idle_change)
    : session{socket, bounds, false},
      socket_{std::move(socket)},
      on_idle_change_{std::move(on_idle_change)} {}

bool client_session::has_room(std::size_t& usual_limit) const {
  if (has_settings()) usual_limit = peers_stream_limit();
  // A server sends its settings at once. Without them the connection may be dead, and another not.
  constexpr std::chrono::seconds settings_timeout{2};
  if (!has_settings() && clock::now() - opened_at_ > settings_timeout) return false;
  return !retired_ && accepts_streams() && streams().size() < usual_limit;
}

void client_session::retire() {
  retired_ = true;
  set_idle(false);
  if (!in_use()) end("");
}

void client_session::on_round() {
  if (retired_ && !in_use()) return end("");
  set_idle(!retired_ && !in_use());
}

void client_session::on_end() {
  set_idle(false);
  socket_->finish_sending();
  socket_->close();
}

void client_session::set_idle(bool idle) {
  if (std::exchange(idle_, idle) == idle) return;
  if (idle) idle_since_ = clock::now();
  on_idle_change_(idle);
}

}  // namespace eddy::net::http2
