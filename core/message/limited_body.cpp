#include "core/message/limited_body.hpp"

#include "core/message/body_stream.hpp"
#include "core/message/streamed_body.hpp"

namespace eddy {
namespace {

auto over_limit(std::size_t most) {
  return fail(fault::too_large, "the body is over " + std::to_string(most) + " bytes");
}

class limited_stream final : public body_stream {
 public:
  limited_stream(std::shared_ptr<body_stream> source, std::size_t most)
      : source_{std::move(source)}, most_{most} {}

  std::optional<std::uint64_t> length() const override { return std::nullopt; }
  bool untouched() const override { return source_->untouched(); }
  void abort() override { source_->abort(); }
  void start_collecting() override { source_->start_collecting(); }

  future<result<std::string_view>> read() override {
    if (taken_ > most_) co_return over_limit(most_);
    source_->idle_timeout = idle_timeout;
    auto piece = co_await source_->read();
    if (piece) taken_ += piece->size();
    if (taken_ > most_) co_return over_limit(most_);
    co_return piece;
  }

 private:
  std::shared_ptr<body_stream> source_;
  std::size_t most_;
  std::size_t taken_ = 0;
};

}  // namespace

result<std::shared_ptr<const payload>> limit_body(std::shared_ptr<const payload> body,
                                                  std::size_t most) {
  const auto length = body->stream ? body->stream->length() : body->bytes.size();
  if (length > most) return over_limit(most);
  if (length) return body;
  return streamed_like(*body, std::make_shared<limited_stream>(body->stream, most));
}

}  // namespace eddy
