#include <algorithm>

#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/encoding/utf8.hpp"
#include "formats/records.hpp"

namespace eddy::formats {
namespace {

record take_record(byte_reader& source, std::size_t size, const record_limit& limit) {
  limit.check_size(size, source);
  record taken{std::string{source.data().substr(0, size)}};
  source.consume(size);
  return taken;
}

class bom_skipper final : public record_reader {
 public:
  bom_skipper(byte_reader& source, record_reader_ptr inner)
      : source_{source}, inner_{std::move(inner)} {}

  std::optional<record> next() override {
    using namespace std::string_view_literals;
    for (const auto mark :
         {"\0\0\xfe\xff"sv, "\xff\xfe\0\0"sv, utf8::byte_order_mark, "\xfe\xff"sv, "\xff\xfe"sv}) {
      if (started_ || !source_.starts_with(mark)) continue;
      source_.consume(mark.size());
      break;
    }
    started_ = true;
    return inner_->next();
  }

  bool resumable() const override { return inner_->resumable(); }

 private:
  byte_reader& source_;
  record_reader_ptr inner_;
  bool started_ = false;
};

class whole_reader final : public record_reader {
 public:
  whole_reader(byte_reader& source, record_limit limit) : source_{source}, limit_{limit} {}

  std::optional<record> next() override {
    source_.have(limit_.bytes + 1);
    if (source_.data().empty()) return std::nullopt;
    return take_record(source_, source_.data().size(), limit_);
  }

 private:
  byte_reader& source_;
  record_limit limit_;
};

class chunk_reader final : public record_reader {
 public:
  chunk_reader(byte_reader& source, std::size_t size, record_limit limit)
      : source_{source}, size_{std::min(size, limit.bytes + 1)}, limit_{limit} {}

  std::optional<record> next() override {
    source_.have(size_);
    if (source_.data().empty()) return std::nullopt;
    return take_record(source_, std::min(size_, source_.data().size()), limit_);
  }

 private:
  byte_reader& source_;
  std::size_t size_;
  record_limit limit_;
};

class delimited_reader final : public record_reader {
 public:
  delimited_reader(byte_reader& source, std::string delimiter, bool omit_empty, record_limit limit)
      : source_{source}, delimiter_{std::move(delimiter)}, omit_empty_{omit_empty}, limit_{limit} {}

  std::optional<record> next() override {
    const bool lines = delimiter_ == "\n";
    if (lines && !started_) skip_utf8_bom(source_);
    started_ = true;
    while (source_.have(1)) {
      const auto end = find_end();
      auto piece = source_.data().substr(0, end);
      if (lines && piece.ends_with('\r')) piece.remove_suffix(1);
      limit_.check_size(piece.size(), source_);
      source_.consume(std::min(end + delimiter_.size(), source_.data().size()));
      if (!piece.empty() || !omit_empty_) return record{std::string{piece}};
    }
    return std::nullopt;
  }

 private:
  std::size_t find_end() {
    for (;;) {
      const auto data = source_.data();
      const auto found = data.find(delimiter_, searched_);
      if (found == std::string_view::npos) {
        searched_ = data.size() - std::min(data.size(), delimiter_.size());
        limit_.check_size(searched_, source_);
        if (source_.fill()) continue;
      }
      searched_ = 0;
      return std::min(found, data.size());
    }
  }

  byte_reader& source_;
  std::string delimiter_;
  bool omit_empty_;
  record_limit limit_;
  bool started_ = false;
  /// How much of the source's data is known to start no delimiter.
  std::size_t searched_ = 0;
};

class match_reader final : public record_reader {
 public:
  match_reader(byte_reader& source, const std::string& pattern, record_limit limit)
      : source_{source}, pattern_{pattern, RE2::Quiet}, limit_{limit} {}

  std::optional<record> next() override {
    if (!started_) skip_utf8_bom(source_);
    started_ = true;
    if (!source_.have(1)) return std::nullopt;
    for (;;) {
      const auto size = source_.data().size();
      const auto [start, end] = next_match();
      // A match that reaches the end of the buffer may change when more data arrives.
      if (end >= size) {
        limit_.check_size(std::max(start, end - start), source_);
        if (source_.fill()) continue;
      }
      return take_record(source_, start, limit_);
    }
  }

 private:
  /// Returns the bounds of the first match that is not at offset 0, or else the end of the data.
  std::pair<std::size_t, std::size_t> next_match() const {
    const auto data = source_.data();
    re2::StringPiece match;
    for (std::size_t from = 0;
         pattern_.Match(piece_of(data), from, data.size(), RE2::UNANCHORED, &match, 1);
         from = std::max<std::size_t>(match.size(), 1)) {
      const auto start = static_cast<std::size_t>(match.data() - data.data());
      if (start > 0) return {start, start + match.size()};
    }
    return {data.size(), data.size()};
  }

  byte_reader& source_;
  RE2 pattern_;
  record_limit limit_;
  bool started_ = false;
};

}  // namespace

void record_limit::check_size(std::size_t size, const byte_reader& source) const {
  if (size <= bytes) return;
  throw read_error{fault::too_large, fmt::format("line {}: the record is longer than {} ({} bytes)",
                                                 source.line(), name, bytes)};
}

void skip_utf8_bom(byte_reader& source) {
  if (source.starts_with("\xff\xfe") || source.starts_with("\xfe\xff")) {
    // Binary data may start with these bytes too. UTF-16 has a NUL by the end of its first line.
    constexpr std::size_t sample = 4096;
    const auto has_nul = [&] { return source.data().find('\0') < sample; };
    while (!has_nul() && source.data().size() < sample && source.fill()) {
    }
    if (has_nul()) throw read_error{fault::invalid, "line 1: the text is UTF-16; save it as UTF-8"};
  }
  if (source.starts_with(utf8::byte_order_mark)) source.consume(utf8::byte_order_mark.size());
}

record_reader_ptr skipping_bom(byte_reader& source, record_reader_ptr inner) {
  return std::make_unique<bom_skipper>(source, std::move(inner));
}

record_reader_ptr read_whole(byte_reader& source, record_limit limit) {
  return std::make_unique<whole_reader>(source, limit);
}

record_reader_ptr read_chunks(byte_reader& source, std::size_t size, record_limit limit) {
  return std::make_unique<chunk_reader>(source, size, limit);
}

record_reader_ptr read_delimited(byte_reader& source, std::string delimiter, bool omit_empty,
                                 record_limit limit) {
  return std::make_unique<delimited_reader>(source, std::move(delimiter), omit_empty, limit);
}

record_reader_ptr read_from_matches(byte_reader& source, const std::string& pattern,
                                    record_limit limit) {
  return std::make_unique<match_reader>(source, pattern, limit);
}

}  // namespace eddy::formats
