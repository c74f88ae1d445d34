#include "net/http2/shared_connections.hpp"

#include <algorithm>
#include <utility>

namespace eddy::net::http2 {

std::shared_ptr<client_session> shared_connections::pick() {
  const auto found =
      std::ranges::find_if(all_, [this](const auto& one) { return one->has_room(stream_limit_); });
  return found != all_.end() ? *found : nullptr;
}

std::shared_ptr<client_session> shared_connections::add(std::shared_ptr<stream> socket,
                                                        const limits& bounds) {
  std::erase_if(all_, [](const auto& one) { return one->finished(); });
  auto opened = std::make_shared<client_session>(
      std::move(socket), bounds, [this](bool idle) { on_idle_change_(idle ? 1 : -1); });
  opened->start();
  return all_.emplace_back(std::move(opened));
}

instant shared_connections::close_idle(instant now, duration idle_timeout) {
  auto next = never;
  for (const auto& one : all_) {
    if (one->finished()) continue;
    const auto expires = later(one->in_use() ? now : one->idle_since(), idle_timeout);
    if (one->in_use() || expires > now) {
      next = std::min(next, expires);
    } else {
      one->retire();
    }
  }
  std::erase_if(all_, [](const auto& one) { return one->finished(); });
  return next;
}

void shared_connections::retire_all() {
  for (const auto& one : std::exchange(all_, {})) one->retire();
}

}  // namespace eddy::net::http2
