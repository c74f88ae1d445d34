#pragma once

#include "core/base/file_descriptor.hpp"
#include "formats/byte_reader.hpp"

namespace eddy::scanning {

/// Ends the waits of a reader on another thread, for good.
class stop_signal {
 public:
  stop_signal();

  void fire() const;
  int descriptor() const { return event_.get(); }

 private:
  file_descriptor event_;
};

/// Reads a file or a pipe, and blocks to do so.
class descriptor_reader final : public formats::byte_reader {
 public:
  /// Thrown in place of a wait that is not wanted.
  struct interrupted {};

  /// `fd` stays its owner's.
  explicit descriptor_reader(int fd) : fd_{fd} {}

  const stop_signal* stop = nullptr;
  bool may_wait = true;

 private:
  std::size_t produce(std::span<char> buffer) override;

  int fd_;
};

}  // namespace eddy::scanning
