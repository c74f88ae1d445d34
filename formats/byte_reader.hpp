#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

#include "core/base/error.hpp"

namespace eddy::formats {

/// A fatal error in a stream. The message never quotes the stream's data.
struct read_error : std::runtime_error {
  read_error(fault cause, const std::string& summary) : runtime_error{summary}, kind{cause} {}

  fault kind;
};

/// Calls `read`, and turns a `read_error` into a failed result.
template <class Function>
auto catching_read_errors(Function read) -> result<decltype(read())> {
  try {
    return read();
  } catch (const read_error& problem) {
    return fail(problem.kind, problem.what());
  }
}

/// A buffered byte stream that keeps only its unconsumed bytes in memory.
///
/// A source may throw its own exception to interrupt a wait. This reader and those built on it lose
/// no bytes then, so the call can be repeated.
class byte_reader {
 public:
  byte_reader() = default;
  byte_reader(const byte_reader&) = delete;
  byte_reader& operator=(const byte_reader&) = delete;
  virtual ~byte_reader() = default;

  /// Returns the buffered bytes. The view is valid until the next `fill`.
  std::string_view data() const { return {buffer_.data() + start_, end_ - start_}; }

  /// Reads more into `data`. Returns false at the end of the stream.
  bool fill();
  /// Fills `data` to at least `count` bytes. Returns false if the stream ends first.
  bool have(std::size_t count);
  /// Returns true if the stream continues with `prefix`. Reads no more than is needed to tell.
  bool starts_with(std::string_view prefix);

  void consume(std::size_t count);

  /// The line on which `data` starts.
  std::size_t line() const { return line_; }

 protected:
  /// Writes bytes into `room` and returns how many. Returns 0 only at the end of the stream.
  virtual std::size_t produce(std::span<char> room) = 0;

 private:
  std::string buffer_;
  std::size_t start_ = 0;
  std::size_t end_ = 0;
  std::size_t line_ = 1;
  bool ended_ = false;
};

/// Reads bytes that are in memory. They must outlive the reader.
class memory_reader final : public byte_reader {
 public:
  explicit memory_reader(std::string_view bytes) : rest_{bytes} {}

 private:
  std::size_t produce(std::span<char> room) override;

  std::string_view rest_;
};

}  // namespace eddy::formats
