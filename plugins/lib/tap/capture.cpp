#include "plugins/lib/tap/capture.hpp"

#include "core/encoding/content_coding.hpp"
#include "core/message/streamed_body.hpp"

namespace eddy::tap {
namespace {

class watched_stream final : public body_stream,
                             public std::enable_shared_from_this<watched_stream> {
 public:
  watched_stream(std::shared_ptr<const payload> source, std::size_t keep,
                 std::shared_ptr<capture> into, memory_account account, stream_end_handler on_end)
      : source_{std::move(source)},
        keep_{keep},
        into_{std::move(into)},
        account_{account},
        on_end_{std::move(on_end)} {
    prefix_->content_type = source_->content_type;
    prefix_->content_encoding = source_->content_encoding;
    prefix_->trailers = source_->trailers;
    prefix_->memory = account.take(0);
    const auto declared = source_->stream->length();
    *into_ = {prefix_, declared.value_or(0), declared.has_value()};
  }

  ~watched_stream() override {
    if (on_end_)
      std::ignore = on_end_(error{fault::delivery, "the response was not taken to its end"});
  }

  std::optional<std::uint64_t> length() const override { return source_->stream->length(); }
  bool untouched() const override { return source_->stream->untouched(); }
  void abort() override { source_->stream->abort(); }
  void start_collecting() override { source_->stream->start_collecting(); }

  future<result<std::string_view>> read() override {
    const auto self = shared_from_this();
    source_->stream->idle_timeout = std::min(source_->stream->idle_timeout, idle_timeout);
    auto piece = co_await source_->stream->read();
    if (piece) capture_piece(*piece);
    // A reader that knows the length may stop at the last byte, so that byte counts as the end.
    const bool ends = !piece || piece->empty() || bytes_read_ == length();
    if (!ends || !on_end_) co_return piece;

    const auto handler = std::exchange(on_end_, nullptr);
    if (piece) piece = last_piece_.assign(*piece);
    auto ending = handler(piece ? std::nullopt : std::optional{piece.error()});
    const auto recorded = co_await ending;
    if (piece && !recorded) co_return fail(recorded.error());
    co_return piece;
  }

 private:
  /// A string that grew by itself could take nearly twice `keep_`.
  void make_room(std::size_t needed) {
    const auto reserved = prefix_->memory.amount();
    if (needed <= reserved) return;
    const auto size = std::max(needed, std::min(2 * reserved, keep_));
    std::string larger;
    larger.reserve(size);
    prefix_->bytes.swap(larger.assign(prefix_->bytes));
    account_.grow(prefix_->memory, size - reserved);
  }

  void capture_piece(std::string_view piece) {
    const auto kept = piece.substr(0, keep_ - prefix_->bytes.size());
    make_room(prefix_->bytes.size() + kept.size());
    prefix_->bytes += kept;
    bytes_read_ += piece.size();
    into_->size = std::max(into_->size, bytes_read_);
    into_->size_known |= piece.empty();
  }

  std::shared_ptr<const payload> source_;
  std::size_t keep_;
  std::shared_ptr<capture> into_;
  memory_account account_;
  stream_end_handler on_end_;
  std::shared_ptr<payload> prefix_ = std::make_shared<payload>();
  std::uint64_t bytes_read_ = 0;
  std::string last_piece_;
};

}  // namespace

bool capture::compressed() const {
  return !seen->bytes.empty() && !content_coding::is_identity(seen->content_encoding);
}

std::shared_ptr<const payload> watch(const std::shared_ptr<const payload>& body, std::size_t keep,
                                     const std::shared_ptr<capture>& into, memory_account account,
                                     stream_end_handler on_end) {
  return streamed_like(
      *body, std::make_shared<watched_stream>(body, keep, into, account, std::move(on_end)));
}

}  // namespace eddy::tap
