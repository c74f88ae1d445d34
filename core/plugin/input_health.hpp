#pragma once

#include <mutex>
#include <optional>
#include <string>

#include "core/plugin/host.hpp"

namespace eddy::plugin {

/// Whether an input can read. The running input reports to it, and any thread may ask it. It logs
/// each change, and keeps `eddy_input_up`.
class input_health {
 public:
  struct state {
    /// Why the input cannot read now, if it cannot.
    std::optional<std::string> failure;
    /// Whether it has been able to read at any time. If not, its config may be wrong.
    bool has_worked = false;
  };

  /// Call this first. An input that `must_connect` cannot read until it reports that it works.
  void open(const host& here, bool must_connect);

  void report_working(const host& here);
  /// `reason` is logged, so it must not quote a message.
  void report_failure(const std::string& reason, const host& here);

  state current() const;

 private:
  mutable std::mutex mutex_;
  state state_;
  bool logged_failure_ = false;
  metrics::meter up_;
};

}  // namespace eddy::plugin
