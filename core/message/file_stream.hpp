#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/file_descriptor.hpp"
#include "core/message/body_stream.hpp"
#include "core/message/message.hpp"

namespace eddy {

/// The first `size` bytes of an open file. Other threads read them, a piece at a time.
class file_stream final : public body_stream {
 public:
  file_stream(scheduler& loop, std::shared_ptr<const file_descriptor> file, std::uint64_t size)
      : loop_{&loop}, file_{std::move(file)}, size_{size} {}

  /// Null unless the message's body is one.
  static file_stream* of(const message& one);

  /// Unlike other streams, it can change shards while it is untouched.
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
