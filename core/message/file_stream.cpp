#include "core/message/file_stream.hpp"

#include <algorithm>

namespace eddy {

file_stream* file_stream::of(const message& one) {
  return one.streams() ? dynamic_cast<file_stream*>(one.body()->stream.get()) : nullptr;
}

future<result<std::string_view>> file_stream::read() {
  if (offset_ == size_ && !aborted_) co_return std::string_view{};
  piece_.resize(std::min<std::uint64_t>(size_ - offset_, small_body_bytes));
  const auto read_piece = [this]() -> result<std::string_view> {
    const auto count =
        ::pread(file_->get(), piece_.data(), piece_.size(), static_cast<off_t>(offset_));
    if (count < 0) return fail(fault::processing, "cannot read the file: " + describe_errno());
    if (count == 0) return fail(fault::processing, "the file is shorter than when it was written");
    return std::string_view{piece_.data(), static_cast<std::size_t>(count)};
  };
  auto piece = co_await offload{*loop_, &loop_->blocking_pool(), read_piece};
  if (aborted_) co_return fail(fault::delivery, "the file is no longer wanted");
  if (piece) offset_ += piece->size();
  co_return piece;
}

std::shared_ptr<const payload> make_file_payload(scheduler& loop,
                                                 std::shared_ptr<const file_descriptor> file,
                                                 std::uint64_t size, std::string content_type) {
  auto body = std::make_shared<payload>();
  body->content_type = std::move(content_type);
  body->stream = std::make_shared<file_stream>(loop, std::move(file), size);
  return body;
}

}  // namespace eddy
