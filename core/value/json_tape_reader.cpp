// The part of `json_tape.hpp` that reads. simdjson finds the tokens and checks the UTF-8, with the
// vector instructions that the processor has. It checks a part's syntax only when that is visited.

#include <algorithm>
#include <cstring>
#include <optional>

#include <simdjson.h>

#include "core/base/text.hpp"
#include "core/value/json_number.hpp"
#include "core/value/json_tape.hpp"

namespace eddy::json {
namespace {

namespace ondemand = simdjson::ondemand;

static_assert(tape::padding >= simdjson::SIMDJSON_PADDING);

/// Returns the offset of the next U+2028 or U+2029, which `write` escapes.
std::size_t find_line_separator(std::string_view text, std::size_t from) {
  for (auto at = text.find('\xe2', from); at != std::string_view::npos;
       at = text.find('\xe2', at + 1)) {
    if (const auto found = text.substr(at, 3); found == "\u2028" || found == "\u2029") return at;
  }
  return std::string_view::npos;
}

class tape_reader {
 public:
  tape_reader(tape& out, std::size_t size, std::size_t max_depth)
      : tokens_{out.tokens},
        start_{out.text.data()},
        text_{start_, size},
        levels_left_{max_depth},
        backslash_{text_.find('\\')},
        separator_{find_line_separator(text_, 0)} {}

  /// Returns the depth of the value, or nothing if it is not valid.
  [[gnu::always_inline]] std::optional<std::size_t> read(ondemand::value& next) {
    auto text = next.raw_json_token();
    if (text.starts_with('[')) return read_array(next);
    if (text.starts_with('{')) return read_object(next);
    while (!text.empty() && is_json_blank(text.back())) text.remove_suffix(1);
    // A string must be taken. Left alone and followed by a colon, simdjson would skip it as a key.
    const bool valid = text.starts_with('"') ? add_string(text.substr(1, text.size() - 2),
                                                          [&] { return next.get_string(); }) &&
                                                   !next.get_raw_json_string().error()
                                             : add_bare(text);
    return valid ? std::optional<std::size_t>{0} : std::nullopt;
  }

 private:
  static bool is_json_blank(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

  std::size_t offset_of(const char* place) const {
    return static_cast<std::size_t>(place - start_);
  }

  template <class Container, class Reader>
  std::optional<std::size_t> read_container(token::kind type, Container parts, Reader read_part) {
    if (parts.error() || levels_left_ == 0) return std::nullopt;
    --levels_left_;
    const auto position = tokens_.size();
    tokens_.emplace_back();
    std::size_t count = 0;
    std::size_t depth = 0;
    for (auto part : parts.value_unsafe()) {
      const auto own_depth = part.error() ? std::nullopt : read_part(part.value_unsafe());
      if (!own_depth) return std::nullopt;
      depth = std::max(depth, *own_depth);
      ++count;
    }
    tokens_[position] = token::container(type, count, tokens_.size() - position - 1, depth + 1);
    ++levels_left_;
    return depth + 1;
  }

  std::optional<std::size_t> read_array(ondemand::value& next) {
    return read_container(token::kind::array, next.get_array(),
                          [this](ondemand::value& item) { return read(item); });
  }

  std::optional<std::size_t> read_object(ondemand::value& next) {
    return read_container(token::kind::object, next.get_object(), [this](ondemand::field& member) {
      // Only a colon and white space lie between the key's closing quote and the value.
      const auto* end = member.value().raw_json_token().data() - 2;
      while (*end != '"') --end;
      const bool valid =
          add_string({member.key().raw(), end}, [&] { return member.unescaped_key(); });
      return valid ? read(member.value()) : std::nullopt;
    });
  }

  bool add_bare(std::string_view text) {
    const auto* end = text.data();
    const bool is_number = skip_number(end) == number_problem::none;
    if (is_number ? end != text.end() : text != "true" && text != "false" && text != "null") {
      return false;
    }
    tokens_.push_back(token::scalar(is_number ? token::kind::number : token::kind::literal,
                                    offset_of(text.begin()), text.size()));
    return true;
  }

  template <class Unescape>
  bool add_string(std::string_view raw, Unescape unescape) {
    const auto offset = offset_of(raw.begin());
    const auto end = offset + raw.size();
    if (std::min(backslash_, separator_) >= end) [[likely]] {
      tokens_.push_back(token::scalar(token::kind::plain_string, offset, raw.size()));
      return true;
    }
    if (backslash_ < end) backslash_ = text_.find('\\', end);
    if (separator_ < end) separator_ = find_line_separator(text_, end);
    std::string_view plain;
    if (unescape().get(plain)) return false;
    // It is no longer than the escaped text, which nothing reads again.
    std::ranges::copy(plain, start_ + offset);
    tokens_.push_back(token::scalar(token::kind::other_string, offset, plain.size()));
    return true;
  }

  metered_vector<token>& tokens_;
  char* start_;
  std::string_view text_;
  std::size_t levels_left_;
  // The offsets of the next bytes that keep a string from being plain.
  std::size_t backslash_;
  std::size_t separator_;
};

bool read_tape_with(ondemand::parser& parser, std::string_view text, std::size_t max_depth,
                    tape& out) {
  constexpr std::size_t usual_bytes_a_token = 6;
  out.tokens.clear();
  out.tokens.reserve(text.size() / usual_bytes_a_token);
  out.text.reserve(text.size() + tape::padding);
  out.text.assign(text).append(tape::padding, '\0');
  ondemand::document document;
  ondemand::value root;
  // `get_value` refuses a scalar.
  return !parser.iterate(out.text.data(), text.size(), out.text.size()).get(document) &&
         !document.get_value().get(root) && tape_reader{out, text.size(), max_depth}.read(root) &&
         document.current_location().error() == simdjson::OUT_OF_BOUNDS;
}

}  // namespace

bool read_tape(std::string_view text, std::size_t max_depth, tape& out) {
  // simdjson would skip a byte order mark.
  if (text.size() > tape::max_bytes || text.starts_with('\xef')) return false;
  // A parser keeps the memory of its largest document.
  if (text.size() > tape::small_bytes) {
    // The copy of the text, and the parser's index, which has up to four bytes for each of it.
    const value_meter::charge for_parser{5 * text.size()};
    ondemand::parser parser;
    return read_tape_with(parser, text, max_depth, out);
  }
  // These buffers belong to the thread, and outlive the request.
  const value_meter::pause unmetered;
  thread_local ondemand::parser parser;
  return read_tape_with(parser, text, max_depth, out);
}

}  // namespace eddy::json
