#include <fmt/core.h>

#include "core/value/json.hpp"
#include "formats/records.hpp"
#include "formats/xml.hpp"

namespace eddy::formats {
namespace {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

/// Splits a stream into documents. It only finds their ends; the parser validates them.
class document_reader : public record_reader {
 public:
  document_reader(byte_reader& source, record_limit limit) : source_{source}, limit_{limit} {}

  std::optional<record> next() final {
    if (!started_) skip_utf8_bom(source_);
    started_ = true;
    for (;;) {
      while (source_.have(1) && is_blank(source_.data()[0])) source_.consume(1);
      if (source_.data().empty()) return std::nullopt;
      const auto size = measure();
      if (size == 0) continue;
      auto document = parse(source_.data().substr(0, size), limit_.depth);
      if (!document) {
        throw read_error{fault::invalid, fmt::format("the document that starts on line {}: {}",
                                                     source_.line(), document.error().summary)};
      }
      source_.consume(size);
      return record{.document = std::move(*document)};
    }
  }

 protected:
  /// Returns the length of the next document, or 0 after skipping other text, such as a comment.
  virtual std::size_t measure() = 0;
  virtual result<value> parse(std::string_view text, std::size_t max_depth) const = 0;

  /// Whether the stream has a byte at `index`.
  bool reaches(std::size_t index) {
    if (index < limit_.bytes && index < source_.data().size()) return true;
    if (!source_.have(index + 1)) return false;
    limit_.check_size(index + 1, source_);
    return true;
  }

  char at(std::size_t index) const { return source_.data()[index]; }

  void drop(std::size_t count) { source_.consume(count); }

 private:
  byte_reader& source_;
  record_limit limit_;
  bool started_ = false;
};

class json_stream_reader final : public document_reader {
 public:
  using document_reader::document_reader;

 private:
  std::size_t measure() override {
    constexpr std::string_view openers = "{[\"";
    const auto opens = [&](char c) { return openers.find(c) != std::string_view::npos; };
    std::size_t size = 0;
    if (!opens(at(0))) {
      while (reaches(size) && !is_blank(at(size)) && !opens(at(size))) ++size;
      return size;
    }
    std::size_t depth = 0;
    bool in_string = false;
    do {
      const char c = at(size++);
      if (in_string) {
        if (c == '\n') break;
        if (c == '\\' && reaches(size)) ++size;
      } else if (c == '{' || c == '[') {
        ++depth;
      } else if (c == '}' || c == ']') {
        --depth;
      }
      if (c == '"') in_string = !in_string;
    } while ((depth > 0 || in_string) && reaches(size));
    return size;
  }

  result<value> parse(std::string_view text, std::size_t max_depth) const override {
    return json::parse(text, max_depth);
  }
};

class xml_stream_reader final : public document_reader {
 public:
  xml_stream_reader(byte_reader& source, bool cast, record_limit limit)
      : document_reader{source, limit}, cast_{cast} {}

 private:
  bool reads(std::size_t index, std::string_view text) {
    for (const char c : text) {
      if (!reaches(index) || at(index) != c) return false;
      ++index;
    }
    return true;
  }

  std::size_t past(std::size_t index, std::string_view end) {
    for (; reaches(index); ++index) {
      if (reads(index, end)) return index + end.size();
    }
    return index;
  }

  /// A document type may hold further declarations, in brackets.
  std::size_t past_tag(std::size_t index) {
    while (reaches(index)) {
      const char c = at(index++);
      if (c == '>') break;
      if (c == '"' || c == '\'') index = past(index, {&c, 1});
      if (c == '[') index = past(index, "]");
    }
    return index;
  }

  std::size_t measure() override {
    if (reads(0, "<!--")) {
      const auto end = past(4, "-->");
      if (end < 7 || !reads(end - 3, "-->")) return end;
      drop(end);
      return 0;
    }
    std::size_t size = 0;
    for (std::size_t depth = 0; reaches(size);) {
      if (at(size) != '<') {
        ++size;
      } else if (reads(size, "<!--")) {
        size = past(size + 4, "-->");
      } else if (reads(size, "<![CDATA[")) {
        size = past(size, "]]>");
      } else if (reads(size, "<?")) {
        size = past(size, "?>");
      } else if (reads(size, "<!")) {
        size = past_tag(size);
      } else {
        const bool closes = reads(size, "</");
        size = past_tag(size);
        if (!closes) ++depth;
        if ((closes || (size > 1 && at(size - 2) == '/')) && depth-- <= 1) break;
      }
    }
    return size;
  }

  result<value> parse(std::string_view text, std::size_t max_depth) const override {
    return xml::parse(text, max_depth, cast_);
  }

  bool cast_;
};

}  // namespace

record_reader_ptr read_json_documents(byte_reader& source, record_limit limit) {
  return std::make_unique<json_stream_reader>(source, limit);
}

record_reader_ptr read_xml_documents(byte_reader& source, bool cast, record_limit limit) {
  return std::make_unique<xml_stream_reader>(source, cast, limit);
}

}  // namespace eddy::formats
