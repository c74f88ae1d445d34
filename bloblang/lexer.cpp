#include "bloblang/lexer.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <fmt/format.h>

#include "bloblang/quoting.hpp"
#include "bloblang/syntax_error.hpp"
#include "bloblang/unicode.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::array<std::string_view, 8> pairs = {"==", "!=", "<=", ">=", "&&", "||", "->", "=>"};
constexpr std::string_view singles = "+-*/%|!<>=.,:@$()[]{}";
constexpr std::string_view triple_quote = R"(""")";

bool is_name_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

std::string with_unix_line_ends(std::string_view text) {
  std::string converted;
  for (const char c : text) {
    if (c == '\n' && converted.ends_with('\r')) converted.pop_back();
    converted += c;
  }
  return converted;
}

class lexer {
 public:
  lexer(std::string_view source, std::size_t start) : source_{source}, at_{start} {}

  std::vector<token> read_all() && {
    do {
      const auto previous_end = at_;
      skip_blanks();
      start_ = at_;
      auto next = read_token();
      next.offset = start_;
      next.text = source_.substr(start_, at_ - start_);
      next.attached = start_ == previous_end;
      tokens_.push_back(std::move(next));
    } while (tokens_.back().type != token::kind::end);
    return std::move(tokens_);
  }

 private:
  std::string_view rest() const { return source_.substr(at_); }
  bool follows(std::string_view symbol) const {
    return !tokens_.empty() && tokens_.back().is(symbol);
  }
  [[noreturn]] void refuse(std::string message) const {
    throw syntax_error{start_, std::move(message)};
  }

  void skip_while(bool (*wanted)(char)) {
    while (at_ < source_.size() && wanted(source_[at_])) ++at_;
  }

  void skip_blanks() {
    while (at_ < source_.size()) {
      const char c = source_[at_];
      if (c == '#') {
        skip_while([](char next) { return next != '\n'; });
      } else if (c == ' ' || c == '\t' || c == '\r' || (c == '\n' && follows("."))) {
        ++at_;
      } else {
        return;
      }
    }
  }

  token read_token() {
    if (rest().empty() || (rest().front() == '}' && open_braces_ == 0)) return {};
    const char c = rest().front();
    if (c == '\n') {
      ++at_;
      return {.type = token::kind::newline};
    }
    if (rest().starts_with(triple_quote)) return read_raw_string();
    if (c == '"') return read_string();
    // In `this.rows.0.1` the digits are keys, and not the number 0.1.
    if (is_digit(c) && !follows(".") && !follows("@") && !follows("$")) return read_number();
    if (is_name_character(c)) {
      skip_while(is_name_character);
      return {.type = token::kind::name, .content = source_.substr(start_, at_ - start_)};
    }
    return read_symbol();
  }

  token read_raw_string() {
    const auto from = at_ + triple_quote.size();
    const auto to = source_.find(triple_quote, from);
    if (to == std::string_view::npos) refuse(R"(this string has no closing """)");
    at_ = to + triple_quote.size();
    return {.type = token::kind::string,
            .content = with_unix_line_ends(source_.substr(from, to - from))};
  }

  token read_string() {
    for (++at_; at_ < source_.size() && source_[at_] != '"' && source_[at_] != '\n'; ++at_) {
      if (source_[at_] == '\\') ++at_;
    }
    if (at_ >= source_.size() || source_[at_] != '"') refuse("this string has no closing quote");
    ++at_;
    const auto text = unquote(source_.substr(start_, at_ - start_));
    if (!text) refuse(R"(this string has an invalid escape; write a backslash as \\)");
    return {.type = token::kind::string, .content = *text};
  }

  token read_number() {
    skip_while(is_digit);
    const bool fraction = rest().size() > 1 && rest()[0] == '.' && is_digit(rest()[1]);
    if (fraction) {
      ++at_;
      skip_while(is_digit);
    }
    if (!rest().empty() && is_name_character(rest().front())) {
      refuse("a number is written in plain decimal digits");
    }
    return {.type = token::kind::number,
            .content = fraction ? convert<double>() : convert<std::uint64_t>()};
  }

  template <class Number>
  value convert() const {
    const auto number = number_from<Number>(source_.substr(start_, at_ - start_));
    if (!number) refuse("this number is out of range");
    return *number;
  }

  token read_symbol() {
    const char c = rest().front();
    if (std::ranges::find(pairs, rest().substr(0, 2)) != pairs.end()) {
      at_ += 2;
    } else if (singles.find(c) != std::string_view::npos) {
      ++at_;
      if (c == '{') ++open_braces_;
      if (c == '}') --open_braces_;
    } else if (c == '\'') {
      refuse("strings are written in double quotes");
    } else {
      refuse(fmt::format("unexpected character {}", quote(first_character(rest()).text)));
    }
    return {.type = token::kind::symbol};
  }

  std::string_view source_;
  std::size_t at_;
  std::size_t start_ = 0;
  std::size_t open_braces_ = 0;
  std::vector<token> tokens_;
};

}  // namespace

std::vector<token> tokenize(std::string_view source, std::size_t start) {
  return lexer{source, start}.read_all();
}

}  // namespace eddy::bloblang
