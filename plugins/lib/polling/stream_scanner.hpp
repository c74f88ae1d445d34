#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "core/async/scheduler.hpp"
#include "plugins/lib/scanning/scan.hpp"

namespace eddy::polling {

/// Splits a response body into records while the body arrives.
///
/// Scanners block as they read, so they run on another thread. The shard feeds them through a pipe.
class stream_scanner {
 public:
  /// Throws if the pipe cannot be created.
  stream_scanner(std::shared_ptr<const payload> body, const scanning::scan_config& settings,
                 const limits& bounds, scheduler& loop);

  /// Scans on `thread` and returns the next groups, or none at the end. If the body was cut short,
  /// returns the complete records first and then the error.
  future<result<std::deque<scanning::record_group>>> take(executor& thread);

  /// Makes a pending `take` return soon.
  void interrupt();

  /// Stops feeding the pipe. Await this before destroying the object.
  future<void> close();

 private:
  future<void> feed();
  future<void> write_to_pipe(std::string_view bytes);

  std::shared_ptr<const payload> body_;
  scheduler& loop_;
  file_descriptor read_end_;
  file_descriptor write_end_;
  scanning::stop_signal stop_;
  std::optional<scanning::descriptor_reader> source_;
  std::optional<scanning::scan> scan_;
  bool interrupted_ = false;
  std::optional<error> body_failure_;
  std::optional<future<void>> feeding_;
};

}  // namespace eddy::polling
