#include "bloblang/json_path/json_path.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "bloblang/json_path/terms.hpp"
#include "bloblang/quoting.hpp"
#include "bloblang/syntax_error.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang::json_path {
namespace {

struct infix {
  std::string_view symbol;
  int precedence;
};

/// Each symbol comes before any symbol that is a prefix of it, so the longest match wins.
constexpr auto infixes = std::to_array<infix>({{"??", 1},
                                               {"||", 2},
                                               {"&&", 3},
                                               {"==", 4},
                                               {"!=", 4},
                                               {"=~", 4},
                                               {"!~", 4},
                                               {"<=", 4},
                                               {">=", 4},
                                               {"<", 4},
                                               {">", 4},
                                               {"in", 4},
                                               {"+", 5},
                                               {"-", 5},
                                               {"*", 6},
                                               {"/", 6},
                                               {"%", 6}});

/// A recursive-descent parser for JSONPath. Throws `syntax_error`.
class path_parser {
 public:
  explicit path_parser(std::string_view source) : source_{source} {}

  term whole() {
    auto all = expression();
    if (!rest().empty()) refuse("an operator or the end");
    return all;
  }

 private:
  [[noreturn]] void refuse(std::string_view wanted) const {
    throw syntax_error{at_, fmt::format("expected {}", wanted)};
  }

  /// Skips white space, and returns the remaining text.
  std::string_view rest() {
    at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size());
    return source_.substr(at_);
  }

  bool accept(std::string_view symbol) {
    if (!rest().starts_with(symbol)) return false;
    at_ += symbol.size();
    return true;
  }

  void expect(std::string_view symbol) {
    if (!accept(symbol)) refuse(fmt::format("`{}`", symbol));
  }

  /// Consumes a run of letters, digits, `_`, and the characters in `also`.
  std::string_view word(std::string_view also = {}) {
    const auto text = rest();
    const auto* end = std::ranges::find_if(text, [&](unsigned char c) {
      return c < 0x80 && c != '_' && std::isalnum(c) == 0 &&
             also.find(static_cast<char>(c)) == std::string_view::npos;
    });
    at_ += static_cast<std::size_t>(end - text.begin());
    return {text.begin(), end};
  }

  term expression() {
    auto test = operation(1);
    if (!accept("?")) return test;
    auto chosen = expression();
    expect(":");
    return make_conditional(std::move(test), std::move(chosen), expression());
  }

  term operation(int min_precedence) {
    auto left = operand();
    while (true) {
      const auto* next = std::ranges::find_if(
          infixes, [&](const infix& one) { return rest().starts_with(one.symbol); });
      if (next == infixes.end() || next->precedence < min_precedence) return left;
      accept(next->symbol);
      left = make_binary(next->symbol, std::move(left), operation(next->precedence + 1));
    }
  }

  term operand() {
    // This bounds the recursion of both the parser and the terms.
    if (++operands_ > 500) refuse("at most 500 operands");
    if (accept("$")) return path(true);
    if (accept("@")) return path(false);
    if (accept("!")) return make_negation(operand());
    if (accept("-")) return make_binary("-", make_literal(0), operand());
    if (accept("(")) {
      auto inside = expression();
      expect(")");
      return inside;
    }
    if (accept("[")) return make_list(accept("]") ? std::vector<term>{} : list_from(expression()));
    if (rest().find_first_of("\"'`") == 0) return make_literal(string());
    const auto start = at_;
    if (const auto constant = json::parse(word("."), 1)) return make_literal(*constant);
    at_ = start;
    refuse("`$`, `@` or a value");
  }

  /// Parses the rest of a list, and its `]`.
  std::vector<term> list_from(term first) {
    std::vector<term> items;
    items.push_back(std::move(first));
    while (accept(",")) items.push_back(expression());
    expect("]");
    return items;
  }

  /// Unknown escapes stay as they are, since they mostly belong to a regular expression.
  std::string string() {
    const char mark = source_[at_];
    std::string text;
    for (++at_; at_ < source_.size() && source_[at_] != mark; ++at_) {
      if (source_[at_] != '\\' || mark == '`') {
        text += source_[at_];
        continue;
      }
      const auto escape = source_.substr(at_, source_.substr(at_).starts_with("\\u") ? 6 : 2);
      text += escape == "\\'"
                  ? "'"
                  : unquote(fmt::format("\"{}\"", escape)).value_or(std::string{escape});
      at_ += escape.size() - 1;
    }
    expect({&mark, 1});
    return text;
  }

  term path(bool from_root) {
    std::vector<selector> steps;
    while (true) {
      if (accept("[")) {
        steps.push_back(bracket());
      } else if (accept("..")) {
        steps.push_back(select_descendants());
        if (!rest().starts_with('[')) steps.push_back(dotted());
      } else if (accept(".")) {
        steps.push_back(dotted());
      } else {
        return make_path(from_root, std::move(steps));
      }
    }
  }

  selector dotted() {
    if (accept("*")) return select_all();
    const auto key = word();
    if (key.empty()) refuse("a key or `*`");
    return select_keys({make_literal(key)});
  }

  selector bracket() {
    if (accept("*")) {
      expect("]");
      return select_all();
    }
    if (accept("?")) {
      auto test = expression();
      expect("]");
      return select_if(std::move(test));
    }
    auto start = rest().starts_with(':') ? nullptr : expression();
    if (!accept(":")) return select_keys(list_from(std::move(start)));
    auto end = any_bound();
    auto step = accept(":") ? any_bound() : nullptr;
    expect("]");
    return select_slice(std::move(start), std::move(end), std::move(step));
  }

  term any_bound() { return rest().find_first_of(":]") == 0 ? nullptr : expression(); }

  std::string_view source_;
  std::size_t at_ = 0;
  std::size_t operands_ = 0;
};

}  // namespace

fallible<term> compile(std::string_view source) {
  if (source.size() > 4096) return refusal("it is longer than 4096 bytes");
  try {
    return path_parser{source}.whole();
  } catch (const syntax_error& problem) {
    return refusal(fmt::format("{} at character {}", problem.message, problem.offset + 1));
  }
}

}  // namespace eddy::bloblang::json_path
