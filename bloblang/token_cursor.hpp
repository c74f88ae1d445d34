#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "bloblang/lexer.hpp"
#include "bloblang/syntax_error.hpp"

namespace eddy::bloblang {

/// A parser's position in the tokens. It never moves past the last token.
class token_cursor {
 public:
  /// Counts one level of the parser's recursion while it lives. Throws if there are too many.
  class level {
   public:
    explicit level(token_cursor& cursor) : depth_{cursor.depth_} {
      if (depth_ == max_depth) throw syntax_error{cursor.peek().offset, "nested too deeply"};
      ++depth_;
    }
    level(const level&) = delete;
    level& operator=(const level&) = delete;
    ~level() { --depth_; }

   private:
    static constexpr std::size_t max_depth = 200;
    std::size_t& depth_;
  };

  explicit token_cursor(std::span<const token> tokens) : tokens_{tokens} {}

  const token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(at_ + ahead, tokens_.size() - 1)];
  }

  const token& take() { return tokens_[std::min(at_++, tokens_.size() - 1)]; }

  bool at(token::kind type) const { return peek().type == type; }

  bool accept(std::string_view spelling) {
    if (!peek().is(spelling)) return false;
    ++at_;
    return true;
  }

  /// Like `accept`, but looks past line ends. If the token is not there, it consumes nothing.
  bool accept_past_newlines(std::string_view spelling) {
    const auto before = at_;
    skip_newlines();
    if (accept(spelling)) return true;
    at_ = before;
    return false;
  }

  void expect(std::string_view spelling) {
    if (!accept(spelling)) throw_expected("`" + std::string{spelling} + "`");
  }

  /// Returns whether it skipped any.
  bool skip_newlines() {
    const auto before = at_;
    while (at(token::kind::newline)) ++at_;
    return at_ != before;
  }

  /// Consumes a name or a string, and returns its text.
  std::string take_key(std::string_view description) {
    if (!is_key(peek())) throw_expected(description);
    return std::string{take().content.text()};
  }

  [[noreturn]] void throw_expected(std::string_view wanted) const {
    const auto found = at(token::kind::end)       ? "nothing more"
                       : at(token::kind::newline) ? "the end of the line"
                       : at(token::kind::string)  ? "a string"
                                                  : "`" + std::string{peek().text} + "`";
    throw syntax_error{peek().offset, "expected " + std::string{wanted} + ", found " + found};
  }

  static bool is_key(const token& candidate) {
    return candidate.type == token::kind::name || candidate.type == token::kind::string;
  }

 private:
  std::span<const token> tokens_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
};

}  // namespace eddy::bloblang
