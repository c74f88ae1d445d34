#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/error.hpp"
#include "core/message/payload.hpp"

namespace eddy {

/// A body that is still arriving. It can be read once, on the shard that made it. Reading is the
/// back-pressure: the body arrives no faster than it is read.
class body_stream {
 public:
  body_stream() = default;
  body_stream(const body_stream&) = delete;
  body_stream& operator=(const body_stream&) = delete;
  virtual ~body_stream() = default;

  /// The whole length, if the sender declared it.
  virtual std::optional<std::uint64_t> length() const = 0;

  /// Returns the next piece, which is valid until the next read. An empty piece marks the end. A
  /// body that was cut short ends with an error instead.
  virtual future<result<std::string_view>> read() = 0;

  /// Whether nothing has been read yet, so that the body can still be sent elsewhere.
  virtual bool untouched() const = 0;

  /// Makes the read in progress, and any later one, fail.
  virtual void abort() = 0;

  /// Says that the reader will keep the whole body and charge for it. The stream then stops
  /// charging for the piece that it holds.
  virtual void start_collecting() {}

  /// How long a read may wait, if that is less than `limits.stream_timeout`.
  duration idle_timeout = duration::max();
};

/// Reads a streamed body into memory. Fails past the policy's limits.
future<result<std::shared_ptr<const payload>>> collect(std::shared_ptr<const payload> streamed,
                                                       memory_account account);

/// The same for an upstream's response body, streamed or not. It must be complete by `deadline`.
future<result<std::shared_ptr<const payload>>> collect_answer(std::shared_ptr<const payload> body,
                                                              memory_account account,
                                                              scheduler& loop, instant deadline);

/// Converts a failure to read an upstream's response body, so that it does not blame the caller.
error answer_failure(const error& cause);

}  // namespace eddy
