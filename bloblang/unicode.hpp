#pragma once

#include <iterator>
#include <string_view>

#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {

/// A code point and its UTF-8 bytes. Each byte that starts no valid sequence becomes U+FFFD.
struct character {
  char32_t code = 0;
  std::string_view text;

  bool valid() const { return code != utf8::replacement || text.size() > 1; }
};

/// `text` must not be empty.
inline character first_character(std::string_view text) {
  auto rest = text;
  const auto code = utf8::take(rest);
  return {code == utf8::invalid ? utf8::replacement : code,
          {text.data(), text.size() - rest.size()}};
}

/// The characters of a text, for a range-based `for`.
class characters {
 public:
  explicit characters(std::string_view text) : rest_{text} { read(); }

  characters begin() const { return *this; }
  std::default_sentinel_t end() const { return {}; }
  bool operator==(std::default_sentinel_t) const { return rest_.empty(); }
  character operator*() const { return current_; }
  characters& operator++() {
    rest_.remove_prefix(current_.text.size());
    read();
    return *this;
  }

 private:
  void read() {
    if (!rest_.empty()) current_ = first_character(rest_);
  }

  std::string_view rest_;
  character current_;
};

// Unicode case mappings and character classes, independent of the process's locale.
char32_t to_upper(char32_t code);
char32_t to_lower(char32_t code);
bool is_alphanumeric(char32_t code);
bool is_printable(char32_t code);
bool is_space(char32_t code);

}  // namespace eddy::bloblang
