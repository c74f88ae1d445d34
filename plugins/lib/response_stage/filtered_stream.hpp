#pragma once

#include <memory>

#include "core/message/body_stream.hpp"

namespace eddy::response_stage {

/// The base of a stream that is made from another as that arrives.
class filtered_stream : public body_stream {
 public:
  explicit filtered_stream(std::shared_ptr<const payload> source) : source_{std::move(source)} {}

  std::optional<std::uint64_t> length() const override { return std::nullopt; }
  bool untouched() const override { return untouched_; }

  void abort() override {
    aborted_ = true;
    if (source_->stream) source_->stream->abort();
  }

 protected:
  /// As `read`, from the source. A source that is already in memory comes in pieces too.
  future<result<std::string_view>> read_source() {
    using piece = result<std::string_view>;
    untouched_ = false;
    if (aborted_) return ready_future<piece>(fail(fault::delivery, "the response was aborted"));
    if (source_->stream) {
      source_->stream->idle_timeout = idle_timeout;
      return source_->stream->read();
    }
    const auto next = std::string_view{source_->bytes}.substr(taken_, small_body_bytes);
    taken_ += next.size();
    return ready_future<piece>(next);
  }

 private:
  std::shared_ptr<const payload> source_;
  std::size_t taken_ = 0;
  bool untouched_ = true;
  bool aborted_ = false;
};

}  // namespace eddy::response_stage
