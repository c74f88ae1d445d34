#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace eddy::formats {

/// Ends the reading of a stream. The text quotes nothing from it.
struct read_error : std::runtime_error {
  read_error(fault cause, const std::string& summary) : runtime_error{summary}, kind{cause} {}

  fault kind;
};

/// What `read` returns, or the `read_error` that it throws.
template <class Function>
auto catching_read_errors(Function read) -> result<decltype(read())> {
  try {
    return read();
  } catch (const read_error& problem) {
    return fail(problem.kind, problem.what());
  }
}

/// A stream of bytes, of which only the part that is being looked at is in memory.
///
/// A source may throw something of its own to interrupt a wait. No bytes are lost by that, here or
/// in the readers that are built on this one, so the call can be made again.
class byte_reader {
 public:
  byte_reader() = default;
  byte_reader(const byte_reader&) = delete;
  byte_reader& operator=(const byte_reader&) = delete;
  virtual ~byte_reader() = default;

  /// What has been read and not consumed. Only `fill` moves it.
  std::string_view data() const { return {buffer_.data() + start_, end_ - start_}; }

  /// Adds to `data`. False at the end of the stream.
  bool fill();
  /// Whether `data` could be made this long.
  bool have(std::size_t count);
  /// Whether the stream goes on with `prefix`. It reads no more than it takes to tell.
  bool starts_with(std::string_view prefix);

  void consume(std::size_t count);

  /// The line on which `data` starts.
  std::size_t line() const { return line_; }

 protected:
  /// Writes some bytes and says how many: none only at the end.
  virtual std::size_t produce(std::span<char> room) = 0;

 private:
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
  bool ended_ = false;
};

/// Reads bytes that are in memory, and outlive it.
class memory_reader final : public byte_reader {
 public:
  explicit memory_reader(std::string_view bytes) : rest_{bytes} {}

 private:
  std::size_t produce(std::span<char> room) override;

  std::string_view rest_;
};

}  // namespace eddy::formats
