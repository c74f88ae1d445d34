#include "plugins/lib/wrappers/tee.hpp"

#include <vector>

#include "core/message/streamed_body.hpp"

namespace eddy::wrappers {
namespace {

using piece = result<std::string_view>;

}  // namespace

class tee::follower final : public body_stream {
 public:
  explicit follower(std::optional<std::uint64_t> length) : length_{length} {}

  std::optional<std::uint64_t> length() const override { return length_; }
  bool untouched() const override { return seen_ == 0; }
  void abort() override { offer(fail(fault::unavailable, "the body was not read to its end")); }

  future<piece> read() override {
    const promise<piece> next;
    if (final_piece_) {
      next.set(*final_piece_);
    } else {
      waiting_ = next;
    }
    return next.get_future();
  }

  void offer(const piece& next) {
    if (final_piece_) return;
    if (!next || next->empty()) {
      final_piece_ = next;
    } else if (!waiting_) {
      final_piece_.emplace(fail(fault::unavailable, "a piece of the body was missed"));
    } else {
      seen_ += next->size();
      // A reader that knows the length need not ask for the empty piece.
      if (seen_ == length_) final_piece_.emplace(std::string_view{});
    }
    if (const auto reader = std::exchange(waiting_, std::nullopt)) reader->set(next);
  }

 private:
  std::optional<std::uint64_t> length_;
  std::uint64_t seen_ = 0;
  std::optional<promise<piece>> waiting_;
  std::optional<piece> final_piece_;
};

class tee::leader final : public body_stream, public std::enable_shared_from_this<leader> {
 public:
  explicit leader(std::shared_ptr<const payload> source) : source_{std::move(source)} {}

  ~leader() override {
    for (const auto& one : followers) one->abort();
  }

  std::optional<std::uint64_t> length() const override { return source_->stream->length(); }
  bool untouched() const override { return source_->stream->untouched(); }
  void abort() override { source_->stream->abort(); }
  void start_collecting() override { source_->stream->start_collecting(); }

  future<piece> read() override {
    const auto self = shared_from_this();
    auto next = co_await source_->stream->read();
    for (const auto& one : followers) one->offer(next);
    co_return next;
  }

  std::vector<std::shared_ptr<follower>> followers;

 private:
  std::shared_ptr<const payload> source_;
};

tee::tee(const std::shared_ptr<const payload>& streamed)
    : stream_{std::make_shared<leader>(streamed)}, lead_{streamed_like(*streamed, stream_)} {}

std::shared_ptr<const payload> tee::add_follower() {
  stream_->followers.push_back(std::make_shared<follower>(stream_->length()));
  return streamed_like(*lead_, stream_->followers.back());
}

bool tee::is_follower(const payload& body) {
  return dynamic_cast<const follower*>(body.stream.get()) != nullptr;
}

}  // namespace eddy::wrappers
