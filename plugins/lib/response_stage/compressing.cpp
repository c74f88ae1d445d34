#include "plugins/lib/response_stage/compressing.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/content_coding.hpp"
#include "core/encoding/decompression.hpp"
#include "core/encoding/encoder.hpp"
#include "core/http/list_header.hpp"
#include "core/message/streamed_body.hpp"
#include "plugins/lib/response_stage/filtered_stream.hpp"
#include "plugins/lib/response_stage/record_splitter.hpp"

namespace eddy::response_stage {
namespace {

struct coding {
  std::string_view name;
  compression algorithm;
};

/// Cheapest first.
constexpr std::array<coding, 3> offered_codings{
    {{"zstd", compression::zstd}, {"br", compression::brotli}, {"gzip", compression::gzip}}};

/// A smaller body gains less than the headers for it cost.
constexpr std::size_t min_compressed_bytes = 256;

bool lists_item(const header_block& headers, std::string_view name, std::string_view item) {
  return std::ranges::any_of(list_items(headers, name),
                             [&](auto one) { return equal_ignoring_case(one, item); });
}

/// Returns the `q` that the list gives `name`, or nothing if it does not have it.
std::optional<double> quality_of(std::span<const std::string_view> accepted,
                                 std::string_view name) {
  for (auto item : accepted) {
    if (!equal_ignoring_case(trim(take_front(item, item.find(';'))), name)) continue;
    const auto equals = item.find('=');
    if (equals == std::string_view::npos) return 1;
    return number_from<double>(trim(item.substr(equals + 1))).value_or(0);
  }
  return std::nullopt;
}

/// Images, video and archives are compressed already.
bool is_compressible(std::string_view content_type) {
  const auto type = ascii_lower(trim(content_type.substr(0, content_type.find(';'))));
  constexpr std::array endings{"json", "jsonl", "jsonlines",  "xml", "yaml",
                               "csv",  "wasm",  "javascript", "ttf", "otf"};
  return type.starts_with("text/") ||
         std::ranges::any_of(endings, [&](auto ending) { return type.ends_with(ending); });
}

bool may_compress(const response& answer) {
  const auto& headers = answer.headers;
  const auto status = answer.status;
  const auto type = headers.find("Content-Type");
  // A 304 seldom says what type it stands for.
  return answer.messages.size() == 1 && status >= 200 && status != 204 && status != 206 &&
         !headers.find("Content-Encoding") &&
         !lists_item(headers, "Cache-Control", "no-transform") &&
         (type ? is_compressible(*type) : status == 304);
}

future<std::string> encode(compression algorithm, std::string_view whole, scheduler& loop) {
  co_return co_await compute(loop, whole.size() > small_body_bytes,
                             [&] { return encode_whole(algorithm, whole); });
}

/// Returns the length of a streamed body that is worth gathering, or else zero. gzip costs far less
/// for a whole body, and a server that states the length usually has all of it ready.
std::size_t length_to_gather(const response& answer, compression algorithm) {
  constexpr std::size_t max_gathered_bytes = std::size_t{2} << 20U;
  const auto& stream = answer.body()->stream;
  const auto length = stream ? stream->length().value_or(0) : 0;
  const bool gathers = algorithm == compression::gzip && length <= max_gathered_bytes &&
                       !record_format_of(answer.headers.find("Content-Type").value_or(""));
  return gathers ? length : 0;
}

class encoding_stream final : public filtered_stream {
 public:
  /// `to_gather` is from `length_to_gather`.
  encoding_stream(std::shared_ptr<const payload> source, compression algorithm,
                  std::size_t to_gather, fair_budget::reservation memory, scheduler& loop)
      : filtered_stream{std::move(source)},
        algorithm_{algorithm},
        to_gather_{to_gather},
        memory_{std::move(memory)},
        loop_{&loop} {}

  /// Each piece is flushed, so an event reaches the caller as soon as it would have otherwise.
  future<result<std::string_view>> read() override {
    made_.clear();
    if (to_gather_ != 0) {
      if (auto gathered = co_await gather(); !gathered) co_return fail(std::move(gathered.error()));
    }
    while (made_.empty() && !ended_) {
      const auto piece = co_await read_source();
      if (!piece) co_return piece;
      write(*piece, piece->empty());
    }
    co_return made_;
  }

 private:
  /// Compresses the body in one go if it arrives quickly, and otherwise what has come so far.
  future<result<void>> gather() {
    constexpr std::chrono::milliseconds longest_wait{100};
    const auto until = from_now(longest_wait);
    std::string whole;
    whole.reserve(std::exchange(to_gather_, 0));
    while (!ended_ && clock::now() < until) {
      const auto piece = co_await read_source();
      if (!piece) co_return fail(piece.error());
      whole += *piece;
      ended_ = piece->empty();
    }
    if (ended_) {
      made_ = co_await encode(algorithm_, whole, *loop_);
    } else {
      co_await compute(*loop_, whole.size() > small_body_bytes, [&] {
        write(whole, false);
        return true;
      });
    }
    co_return result<void>{};
  }

  void write(std::string_view piece, bool last) {
    if (!encoder_) encoder_ = make_encoder(algorithm_);
    encoder_->write(piece, last, made_);
    ended_ = last;
    if (last) encoder_.reset();
  }

  compression algorithm_;
  std::size_t to_gather_;
  fair_budget::reservation memory_;
  scheduler* loop_;
  std::unique_ptr<encoder> encoder_;
  std::string made_;
  bool ended_ = false;
};

class decoding_stream final : public filtered_stream {
 public:
  decoding_stream(std::shared_ptr<const payload> source, compression algorithm)
      : filtered_stream{std::move(source)}, algorithm_{algorithm} {}

  future<result<std::string_view>> read() override {
    for (;;) {
      if (decoder_ && !(complete_ && input_.empty())) {
        const auto made = decoder_->step(input_, room_);
        if (made.invalid) co_return fail(bad_compression(algorithm_, "invalid"));
        input_.erase(0, made.taken);
        complete_ = made.complete;
        if (made.given != 0) co_return std::string_view{room_.data(), made.given};
        if (made.taken != 0) continue;
      }
      const auto piece = co_await read_source();
      if (!piece || (piece->empty() && complete_ && input_.empty())) co_return piece;
      if (piece->empty()) co_return fail(bad_compression(algorithm_, "cut short"));
      input_ += *piece;
      if (!decoder_ && input_.size() >= 2) {
        decoder_ = make_decoder(content_coding::detect_format(algorithm_, input_));
      }
    }
  }

 private:
  compression algorithm_;
  std::unique_ptr<decoder> decoder_;
  std::string input_;
  std::array<char, std::size_t{16} << 10U> room_{};
  bool complete_ = true;
};

void weaken_etag(header_block& headers) {
  if (const auto tag = headers.find("ETag"); tag && !tag->starts_with("W/")) {
    headers.set("ETag", concatenate({"W/", *tag}));
  }
}

/// A 304 must have the ETag of the caller's copy. A caller who names the strong one has a copy that
/// was not compressed.
void describe_as_unmodified(header_block& headers, const header_block& request_headers) {
  const auto held = list_items(request_headers, "If-None-Match");
  if (std::ranges::count(held, headers.find("ETag").value_or("")) == 0) weaken_etag(headers);
}

/// Bytes in another coding differ from those that a strong ETag, a range or a digest refers to.
void describe_as_recoded(header_block& headers) {
  weaken_etag(headers);
  headers.remove_if([](const header& field) {
    return is_digest_header(field.name) || equal_ignoring_case(field.name, "Accept-Ranges");
  });
}

/// Returns the coding that the caller's Accept-Encoding rates highest, and among equals the one
/// that costs least. Returns nothing if the caller takes none.
std::optional<coding> negotiate(const header_block& request_headers) {
  const auto accepted = list_items(request_headers, "Accept-Encoding");
  const auto for_others = quality_of(accepted, "*").value_or(0);
  std::optional<coding> best;
  double best_quality = 0;
  for (const auto& one : offered_codings) {
    const auto quality = quality_of(accepted, one.name).value_or(for_others);
    if (quality <= best_quality) continue;
    best = one;
    best_quality = quality;
  }
  return best_quality < quality_of(accepted, "identity").value_or(0) ? std::nullopt : best;
}

}  // namespace

future<void> compress(response& answer, const exchange& origin, scheduler& loop) {
  if (!origin.request || !may_compress(answer)) co_return;
  auto& headers = answer.headers;
  if (!lists_item(headers, "Vary", "Accept-Encoding") && !lists_item(headers, "Vary", "*")) {
    headers.add_trusted("Vary", "Accept-Encoding");
  }
  const auto chosen = negotiate(origin.request->headers);
  if (chosen && answer.status == 304)
    co_return describe_as_unmodified(headers, origin.request->headers);
  const auto body = answer.body();
  const auto length = body->stream ? body->stream->length() : body->bytes.size();
  if (!chosen || length.value_or(min_compressed_bytes) < min_compressed_bytes) co_return;

  // The response is right without compression too, so open streams must leave room for requests.
  const auto& policy = *origin.policy;
  const auto to_gather = length_to_gather(answer, chosen->algorithm);
  const auto needed = encoder::footprint + to_gather;
  if (policy.memory->used() + needed > policy.limits.max_buffered_bytes / 4) co_return;
  const memory_account account{origin};
  auto memory = account.take(needed);

  auto& sent = answer.messages.front();
  if (body->stream) {
    sent.set_body(streamed_body(std::make_shared<encoding_stream>(
                                    body, chosen->algorithm, to_gather, std::move(memory), loop),
                                body->content_type, std::string{chosen->name}));
  } else {
    auto packed = std::make_shared<payload>("", body->content_type, std::string{chosen->name});
    packed->bytes = co_await encode(chosen->algorithm, body->bytes, loop);
    packed->memory = account.take(packed->bytes.capacity());
    sent.set_body(std::move(packed));
  }
  describe_as_recoded(headers);
  headers.add_trusted("Content-Encoding", chosen->name);
}

result<std::shared_ptr<const payload>> decoding(std::shared_ptr<const payload> body) {
  auto algorithms = content_coding::algorithms_of(body->content_encoding);
  if (!algorithms || algorithms->size() > content_coding::max_layers) {
    return fail(fault::invalid, "its Content-Encoding cannot be decoded");
  }
  std::ranges::reverse(*algorithms);
  for (const auto algorithm : *algorithms) {
    body = streamed_body(std::make_shared<decoding_stream>(body, algorithm), body->content_type);
  }
  return body;
}

void decode_unless_accepted(http_response& response, const header_block& request_headers) {
  const auto& body = response.body;
  if (!body || body->bytes.empty() || response.status == 206) return;
  if (content_coding::is_identity(body->content_encoding)) return;
  const auto accepted = list_items(request_headers, "Accept-Encoding");
  const auto for_others = quality_of(accepted, "*").value_or(0);
  const auto is_accepted = [&](std::string_view name) {
    return quality_of(accepted, name).value_or(for_others) > 0;
  };
  if (std::ranges::all_of(split_list(body->content_encoding, ','), is_accepted)) return;
  auto decoded = decoding(body);
  if (!decoded) return;
  response.body = std::move(*decoded);
  response.headers.remove("Content-Encoding");
  describe_as_recoded(response.headers);
}

}  // namespace eddy::response_stage
