#pragma once

#include <functional>
#include <memory>

#include "net/http2/session.hpp"

namespace eddy::net::http2 {

/// The client's side of HTTP/2 on one connection. Its open streams keep it alive.
class client_session final : public session {
 public:
  /// `on_idle_change` is called when it starts or stops being idle and ready for a call.
  client_session(std::shared_ptr<stream> socket, const limits& bounds,
                 std::function<void(bool idle)> on_idle_change);

  using session::start;

  /// `usual_limit` is assumed until the server has stated its limit on streams. Then it is updated.
  bool has_room(std::size_t& usual_limit) const;

  bool finished() const { return retired_ || ended(); }
  bool in_use() const { return !streams().empty(); }

  /// When its last stream closed.
  instant idle_since() const { return idle_since_; }

  /// Takes no more streams, and closes once the open ones have ended.
  void retire();

  /// Whether the server has spoken HTTP/2 at all.
  using session::has_settings;
  /// Grows whenever bytes arrive.
  using session::reads;

 private:
  void on_round() override;
  void on_end() override;
  void set_idle(bool idle);

  std::shared_ptr<stream> socket_;
  std::function<void(bool)> on_idle_change_;
  instant opened_at_ = clock::now();
  instant idle_since_ = opened_at_;
  bool idle_ = false;
  bool retired_ = false;
};

}  // namespace eddy::net::http2
