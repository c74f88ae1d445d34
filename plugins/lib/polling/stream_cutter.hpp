#pragma once

#include <deque>
#include <memory>
#include <optional>

#include "core/async/scheduler.hpp"
#include "plugins/lib/scanning/scan.hpp"

namespace eddy::polling {

/// Cuts an answer's body into records while it arrives.
///
/// Scanners block as they read, so the shard passes the bytes to them through a pipe.
class stream_cutter {
 public:
  /// Throws if it cannot make the pipe.
  stream_cutter(std::shared_ptr<const payload> body, const scanning::scan_config& settings,
                const limits& bounds, scheduler& loop);

  /// The next groups, cut on `thread`, and none at the end. If the body broke off, that is reported
  /// after the records that were whole.
  future<result<std::deque<scanning::record_group>>> take(executor& thread);

  /// Makes `take` end soon.
  void interrupt();

  /// Must be awaited before it is destroyed.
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
