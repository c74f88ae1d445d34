#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/file_descriptor.hpp"
#include "core/message/body_stream.hpp"
#include "core/message/message.hpp"

namespace eddy {

/// Streams the first `size` bytes of an open file. Each piece is read on the blocking pool.
class file_stream final : public body_stream {
 public:
  file_stream(scheduler& loop, std::shared_ptr<const file_descriptor> file, std::uint64_t size)
      : loop_{&loop}, file_{std::move(file)}, size_{size} {}

  /// Returns the message's body as a file stream, or null if it is not one.
  static file_stream* of(const message& one);

  /// Unlike other streams, a file stream can move to another shard before its first read.
  void move_to(scheduler& loop) { loop_ = &loop; }

  std::optional<std::uint64_t> length() const override { return size_; }
  future<result<std::string_view>> read() override;
  bool untouched() const override { return piece_.empty(); }
  void abort() override { aborted_ = true; }

 private:
  scheduler* loop_;
  std::shared_ptr<const file_descriptor> file_;
  std::uint64_t size_;
  std::uint64_t offset_ = 0;
  std::string piece_;
  bool aborted_ = false;
};

std::shared_ptr<const payload> make_file_payload(scheduler& loop,
                                                 std::shared_ptr<const file_descriptor> file,
                                                 std::uint64_t size, std::string content_type);

}  // namespace eddy
