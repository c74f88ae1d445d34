// The part of `json.hpp` that writes.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <rapidjson/writer.h>

#include "core/base/byte_block.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "core/value/json_tape.hpp"
#include "core/value/prefetching.hpp"

namespace eddy::json {
namespace {

/// Returns the length of the first character of `text`, or 0 if that is not valid UTF-8.
std::size_t character_length(std::string_view text) {
  const auto size = text.size();
  return utf8::take(text) == utf8::invalid ? 0 : size - text.size();
}

/// Returns the lone surrogate that the first three bytes of `text` encode, or 0.
unsigned surrogate_at(std::string_view text) {
  const auto byte = [text](std::size_t at) {
    return unsigned{static_cast<unsigned char>(text[at])};
  };
  if (text.size() < 3 || byte(0) != 0xed || (byte(1) & 0xe0U) != 0xa0 ||
      (byte(2) & 0xc0U) != 0x80) {
    return 0;
  }
  return 0xd000U | ((byte(1) & 0x3fU) << 6U) | (byte(2) & 0x3fU);
}

/// An output stream for RapidJSON that can also be written to directly.
class sink {
 public:
  using Ch = char;

  explicit sink(std::size_t expected) : text_(expected, '\0') {}
  sink(const sink&) = delete;
  sink& operator=(const sink&) = delete;

  /// Returns space for up to `count` characters. Call `advance_to` to commit what was written.
  char* room_for(std::size_t count) {
    if (count > static_cast<std::size_t>(end_ - next_)) [[unlikely]] {
      grow(count);
    }
    return next_;
  }
  void advance_to(char* next) { next_ = next; }

  void Put(char c) {
    char* place = room_for(1);
    *place = c;
    advance_to(place + 1);
  }
  void Flush() {}
  void append(std::string_view run) {
    advance_to(std::ranges::copy(run, room_for(run.size())).out);
  }

  /// `run` must be followed by a tape's padding. Copying a fixed size spares a call.
  void append_padded(std::string_view run) {
    constexpr std::size_t block = 32;
    if (run.size() > block) return append(run);
    char* place = room_for(block);
    std::memcpy(place, run.data(), block);
    advance_to(place + run.size());
  }

  std::string text() && {
    text_.resize(used());
    return std::move(text_);
  }

 private:
  std::size_t used() const { return static_cast<std::size_t>(next_ - text_.data()); }

  [[gnu::noinline]] void grow(std::size_t count) {
    const auto kept = used();
    text_.resize((kept + count) * 2);
    next_ = text_.data() + kept;
    end_ = text_.data() + text_.size();
  }

  std::string text_;
  char* next_ = text_.data();
  char* end_ = text_.data() + text_.size();
};

/// What a byte of a string needs. The number of a `backslash` is the one byte that it adds.
enum byte_treatment : std::uint8_t { none = 0, backslash = 1, special = 2 };
using byte_table = std::array<byte_treatment, 256>;

constexpr byte_table treatments(std::string_view also_special) {
  byte_table table{};
  table.fill(special);
  std::fill(table.begin() + ' ', table.begin() + 0x80, none);
  table['"'] = table['\\'] = backslash;
  for (const char c : also_special) table[static_cast<unsigned char>(c)] = special;
  return table;
}

constexpr byte_table bytes_in_json = treatments("");
constexpr byte_table bytes_in_html = treatments("<>&");

/// A string is escaped in pieces of this size, so that little room is set aside in vain.
constexpr std::size_t escaped_piece = 256;

/// Writes a `value` as JSON. RapidJSON writes the structure, but strings and doubles are formatted
/// here, as Bento formats them. RapidJSON would pass invalid UTF-8 through, and write 100 as
/// `100.0`.
class writer : rapidjson::Writer<sink> {
 public:
  writer(sink& out, write_options options)
      : Writer{out}, bytes_{options.escape_html ? bytes_in_html : bytes_in_json} {}

  void write(const value& content) {
    switch (content.type()) {
      case value::kind::null:
        Null();
        break;
      case value::kind::boolean:
        Bool(content.as_bool());
        break;
      case value::kind::integer:
        Int64(content.as_integer());
        break;
      case value::kind::unsigned_integer:
        Uint64(content.as_unsigned());
        break;
      case value::kind::real:
        write_real(content.as_real());
        break;
      case value::kind::numeral:
        write_numeral(content.text());
        break;
      case value::kind::string:
        write_string(content.text());
        break;
      case value::kind::bytes:
        write_base64(content.text());
        break;
      case value::kind::timestamp:
        write_string(to_text(content));
        break;
      case value::kind::array:
        if (const auto* source = content.tape(); source != nullptr && &bytes_ == &bytes_in_json) {
          Prefix(rapidjson::kArrayType);
          write_token(*source, source->tokens.data());
          break;
        }
        StartArray();
        for (const auto& item : prefetching{content.items()}) write(item);
        EndArray();
        break;
      case value::kind::object:
        StartObject();
        for (const auto& member : content.members()) {
          write_string(member.key());
          write(member.content);
        }
        EndObject();
        break;
    }
  }

 private:
  void write_numeral(std::string_view text) {
    Prefix(rapidjson::kNumberType);
    os_->append(text);
  }

  void write_real(double number) {
    const auto size = std::abs(number);
    const bool exponent = size != 0 && (size < 1e-6 || size >= 1e21);
    std::array<char, 32> digits{};
    char* end = std::to_chars(digits.data(), digits.data() + digits.size(), number,
                              exponent ? std::chars_format::scientific : std::chars_format::fixed)
                    .ptr;
    if (exponent && end[-3] == '-' && end[-2] == '0') end = std::copy(end - 1, end, end - 2);
    write_numeral({digits.data(), end});
  }

  /// Writes a token and all that it contains, as `write` would write their value.
  [[gnu::always_inline]] void write_token(const tape& source, const token* at) {
    if (at->is_container()) return write_container(source, at);
    const auto text = source.text_of(*at);
    if (at->type() == token::kind::other_string) return write_quoted(text);
    const std::size_t quote = at->type() == token::kind::plain_string ? 1 : 0;
    os_->append_padded({text.data() - quote, text.size() + (2 * quote)});
  }

  void write_container(const tape& source, const token* container) {
    if (container->type() == token::kind::array) {
      os_->Put('[');
      const auto* end = container->next();
      for (const auto* item = container + 1; item != end; item = item->next()) {
        if (item != container + 1) os_->Put(',');
        write_token(source, item);
      }
      return os_->Put(']');
    }
    const auto start = keys_.size();
    source.sorted_keys(container, keys_);
    os_->Put('{');
    for (auto i = start, end = keys_.size(); i != end; ++i) {
      if (i != start) os_->Put(',');
      const auto* name = keys_[i].name;
      write_token(source, name);
      os_->Put(':');
      write_token(source, name + 1);
    }
    os_->Put('}');
    keys_.resize(start);
  }

  void write_string(std::string_view text) {
    Prefix(rapidjson::kStringType);
    write_quoted(text);
  }

  void write_quoted(std::string_view text) {
    os_->Put('"');
    while (!text.empty()) {
      const auto length = write_ordinary(text.substr(0, escaped_piece));
      text.remove_prefix(length != 0 ? length : write_special(text));
    }
    os_->Put('"');
  }

  /// Writes `text` up to its first special byte. Returns how many bytes that was.
  std::size_t write_ordinary(std::string_view text) {
    const auto& table = bytes_;
    char* out = os_->room_for(2 * text.size());
    std::size_t count = 0;
    while (&table == &bytes_in_json && text.size() - count >= sizeof(byte_block)) {
      const auto block = load_block(text.data() + count);
      std::memcpy(out, &block, sizeof block);
      // A byte beyond ASCII is negative.
      const auto plain = first_match((block < ' ') | (block == '"') | (block == '\\'));
      out += plain;
      count += plain;
      if (plain == sizeof block) continue;
      if (table[static_cast<unsigned char>(text[count])] == special) break;
      *out++ = '\\';
      *out++ = text[count++];
    }
    for (; count < text.size(); ++count) {
      const char next = text[count];
      const auto treatment = table[static_cast<unsigned char>(next)];
      if (treatment == special) break;
      *out = '\\';
      out += treatment;
      *out++ = next;
    }
    os_->advance_to(out);
    return count;
  }

  /// Writes the first character of `text`, escaped if need be. Returns its length in `text`.
  std::size_t write_special(std::string_view text) {
    static constexpr std::string_view with_short_escape = "\b\f\n\r\t";
    const auto character = text.substr(0, character_length(text));
    if (character.empty()) {
      const auto half = surrogate_at(text);
      os_->append(half != 0
                      ? fmt::format("\\u{:04x}", half)
                      : fmt::format(R"(\\x{:02X})", static_cast<unsigned char>(text.front())));
      return half != 0 ? 3 : 1;
    }
    if (character.size() > 1) {
      // Older JavaScript treats these two characters as line endings.
      os_->append(character == "\u2028"   ? "\\u2028"
                  : character == "\u2029" ? "\\u2029"
                                          : character);
    } else if (const auto at = with_short_escape.find(text.front()); at != std::string_view::npos) {
      os_->Put('\\');
      os_->Put("bfnrt"[at]);
    } else {
      os_->append(fmt::format("\\u{:04x}", static_cast<int>(text.front())));
    }
    return character.size();
  }

  void write_base64(std::string_view data) {
    Prefix(rapidjson::kStringType);
    os_->Put('"');
    os_->append(base64_encode(data));
    os_->Put('"');
  }

  const byte_table& bytes_;
  tape::key_stack keys_;
};

/// Whether `text` is UTF-8, allowing lone surrogates.
bool is_writable(std::string_view text) {
  if (is_utf8(text)) return true;
  while (!text.empty()) {
    const auto length = surrogate_at(text) != 0 ? 3 : character_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

struct unwritable {
  std::string_view text;
  /// Such as `.items.0.name`. For a bad key, this is the path of its object.
  std::string path;
};

std::optional<unwritable> find_unwritable(const value& content, const value* checked) {
  if (content.is_string() && !is_writable(content.text())) return unwritable{content.text(), {}};
  if (content.tape() != nullptr) return std::nullopt;
  const auto items = content.items();
  const auto members = content.members();
  if (checked != nullptr && checked->tape() == nullptr && items.data() == checked->items().data() &&
      members.data() == checked->members().data()) {
    return std::nullopt;
  }
  for (std::size_t index = 0; index < items.size(); ++index) {
    if (const auto found = find_unwritable(items[index], nullptr)) {
      return unwritable{found->text, fmt::format(".{}{}", index, found->path)};
    }
  }
  for (const auto& member : members) {
    if (!is_writable(member.key())) return unwritable{member.key(), {}};
    const bool nested = checked != nullptr && member.content.depth() > 0;
    if (const auto found =
            find_unwritable(member.content, nested ? checked->find(member.key()) : nullptr)) {
      return unwritable{found->text, fmt::format(".{}{}", member.key(), found->path)};
    }
  }
  return std::nullopt;
}

}  // namespace

result<void> check_strings(const value& document, const value* checked) {
  const auto found = find_unwritable(document, checked);
  if (!found) return {};
  constexpr std::size_t longest_path = 200;
  const auto cause = check_utf8(found->text).error().summary;
  return fail({fault::invalid, "a string in the document: " + cause,
               fmt::format("root{}: {}", utf8::prefix(found->path, longest_path), cause)});
}

std::string write(const value& document, write_options options) {
  const auto weight = document.weight();
  sink out{weight + (weight / 16) + std::min(weight, 2 * escaped_piece)};
  writer{out, options}.write(document);
  return std::move(out).text();
}

}  // namespace eddy::json
