#include "plugins/lib/tap/capture.hpp"

#include "core/base/text.hpp"
#include "plugins/lib/content/streams.hpp"

namespace eddy::tap {
namespace {

class watched_stream final : public body_stream,
                             public std::enable_shared_from_this<watched_stream> {
 public:
  watched_stream(std::shared_ptr<const payload> source, std::size_t keep,
                 std::shared_ptr<capture> into, const pipeline_policy& policy, stream_ending on_end)
      : source_{std::move(source)},
        keep_{keep},
        into_{std::move(into)},
        on_end_{std::move(on_end)} {
    memory = std::move(source_->stream->memory);
    start_->content_type = source_->content_type;
    start_->content_encoding = source_->content_encoding;
    start_->memory = policy.memory->bodies.take(0);
    const auto declared = source_->stream->length();
    *into_ = {start_, declared.value_or(0), declared.has_value()};
  }

  ~watched_stream() override {
    if (on_end_)
      std::ignore = on_end_(error{fault::delivery, "the response was not taken to its end"});
  }

  std::optional<std::uint64_t> length() const override { return source_->stream->length(); }
  bool untouched() const override { return source_->stream->untouched(); }
  void abort() override { source_->stream->abort(); }

  future<result<std::string_view>> read() override {
    const auto self = shared_from_this();
    source_->stream->idle_timeout = std::min(source_->stream->idle_timeout, idle_timeout);
    auto piece = co_await source_->stream->read();
    if (piece) note(*piece);
    // A reader that knows the length has all it needs with the last byte.
    const bool ends = !piece || piece->empty() || passed_ == length();
    if (!ends || !on_end_) co_return piece;

    const auto last_words = std::exchange(on_end_, nullptr);
    if (piece) piece = last_piece_.assign(*piece);
    auto ending = last_words(piece ? std::nullopt : std::optional{piece.error()});
    const auto recorded = co_await ending;
    if (piece && !recorded) co_return fail(recorded.error());
    co_return piece;
  }

 private:
  void note(std::string_view piece) {
    const auto kept = piece.substr(0, keep_ - start_->bytes.size());
    start_->bytes += kept;
    start_->memory.grow(kept.size());
    passed_ += piece.size();
    into_->size = std::max(into_->size, passed_);
    into_->size_known |= piece.empty();
  }

  std::shared_ptr<const payload> source_;
  std::size_t keep_;
  std::shared_ptr<capture> into_;
  stream_ending on_end_;
  std::shared_ptr<payload> start_ = std::make_shared<payload>();
  std::uint64_t passed_ = 0;
  std::string last_piece_;
};

}  // namespace

bool capture::compressed() const {
  return !seen->content_encoding.empty() && !seen->bytes.empty() &&
         !equal_ignoring_case(seen->content_encoding, "identity");
}

std::shared_ptr<const payload> watch(const std::shared_ptr<const payload>& body, std::size_t keep,
                                     const std::shared_ptr<capture>& into,
                                     const pipeline_policy& policy, stream_ending on_end) {
  return content::streamed_like(
      *body, std::make_shared<watched_stream>(body, keep, into, policy, std::move(on_end)));
}

}  // namespace eddy::tap
