#include "bloblang/query_parser.hpp"

#include <utility>

namespace eddy::bloblang {
namespace {

using syntax::form;
using syntax::node;

constexpr std::size_t max_height = 512;

/// Returns how tightly an operator binds, or 0 for any other token. As in Bento, `&&` and `||` have
/// the same precedence.
int precedence(const token& symbol) {
  const auto any_of = [&](auto... spellings) { return (symbol.is(spellings) || ...); };
  if (any_of("*", "/", "%", "|")) return 4;
  if (any_of("+", "-")) return 3;
  if (any_of("==", "!=", "<", "<=", ">", ">=")) return 2;
  return any_of("&&", "||") ? 1 : 0;
}

void adopt(node& parent, node child) {
  if (child.height == max_height) throw syntax_error{parent.offset, "nested too deeply"};
  parent.height = std::max(parent.height, child.height + 1);
  parent.children.push_back(std::move(child));
}

template <class... Children>
node make(form shape, const token& place, std::string_view text, Children... children) {
  node made{.shape = shape, .offset = place.offset, .text = std::string{text}};
  (adopt(made, std::move(children)), ...);
  return made;
}

node literal(const token& place, value content) {
  return {.shape = form::literal, .offset = place.offset, .literal = std::move(content)};
}

class query_parser {
 public:
  explicit query_parser(token_cursor& tokens) : tokens_{tokens} {}

  node query(int min_precedence = 1) {
    auto left = operand();
    while (precedence(tokens_.peek()) >= min_precedence) {
      const auto& symbol = tokens_.take();
      tokens_.skip_newlines();
      auto right = query(precedence(symbol) + 1);
      left = symbol.is("|")
                 ? make(form::method, symbol, "or", std::move(left), std::move(right))
                 : make(form::operation, symbol, symbol.text, std::move(left), std::move(right));
    }
    return left;
  }

 private:
  node operand() {
    const token_cursor::level deeper{tokens_};
    const auto& first = tokens_.peek();
    if (tokens_.accept("!")) return make(form::method, first, "not", operand());
    if (tokens_.accept("-")) {
      tokens_.skip_newlines();
      return make(form::operation, first, "-", literal(first, 0), operand());
    }
    auto result = primary();
    while (true) {
      if (tokens_.accept(".")) {
        result = after_dot(std::move(result));
      } else if (touches("[")) {
        result = subscript(std::move(result));
      } else {
        return result;
      }
    }
  }

  node primary() {
    const auto& first = tokens_.peek();
    if (tokens_.at(token::kind::name)) return starting_with_name();
    if (tokens_.at(token::kind::number) || tokens_.at(token::kind::string)) {
      return literal(first, tokens_.take().content);
    }
    if (first.is("(")) return enclosed("(", ")");
    if (tokens_.accept("[")) return array(first);
    if (tokens_.accept("{")) return object(first);
    if (tokens_.accept("@")) return metadata(first);
    if (!tokens_.accept("$")) tokens_.throw_expected("a query");
    if (!tokens_.at(token::kind::name) || !tokens_.peek().attached) {
      tokens_.throw_expected("a variable's name");
    }
    return make(form::variable, first, tokens_.take().text);
  }

  node starting_with_name() {
    const auto& name = tokens_.take();
    if (name.is("true") || name.is("false")) return literal(name, name.is("true"));
    if (name.is("null")) return literal(name, nullptr);
    if (tokens_.accept("->")) {
      tokens_.skip_newlines();
      return make(form::lambda, name, name.text, query());
    }
    if (name.is("if") && continues_keyword()) return conditional(name);
    if (name.is("match") && continues_keyword()) return match(name);
    if (touches("(")) return with_arguments(make(form::function, name, name.text));
    return make(form::name, name, name.text);
  }

  /// No word is reserved: `match.score` and `match == 1` read a field.
  bool continues_keyword() const {
    const auto& next = tokens_.peek();
    if (next.type == token::kind::newline || next.type == token::kind::end) return false;
    if (next.type != token::kind::symbol || next.is("(") || next.is("{")) return true;
    return !next.attached &&
           (next.is("@") || next.is("$") || next.is("!") || next.is("-") || next.is("["));
  }

  bool touches(std::string_view symbol) const {
    return tokens_.peek().is(symbol) && tokens_.peek().attached;
  }

  node metadata(const token& sign) {
    auto read = make(form::function, sign, syntax::metadata_function);
    // `@.key` is treated as `@key`, which avoids building an object of all the keys.
    const bool method_follows = tokens_.peek(2).is("(") && tokens_.peek(2).attached;
    if (tokens_.peek().is(".") && token_cursor::is_key(tokens_.peek(1)) && !method_follows) {
      tokens_.take();
    } else if (!tokens_.peek().attached || !token_cursor::is_key(tokens_.peek())) {
      return read;
    }
    adopt(read, literal(sign, tokens_.take().content));
    return read;
  }

  node after_dot(node target) {
    const auto& first = tokens_.peek();
    if (first.is("(")) {
      return make(form::method, first, "map", std::move(target), enclosed("(", ")"));
    }
    const auto key = tokens_.take_key("a field or a method");
    if (first.type == token::kind::name && touches("(")) {
      return with_arguments(make(form::method, first, key, std::move(target)));
    }
    return make(form::field, first, key, std::move(target));
  }

  node subscript(node target) {
    auto access = make(form::method, tokens_.take(), syntax::slice_method, std::move(target));
    bool sliced = false;
    for (const std::string_view bound : {"start", "end", "step"}) {
      tokens_.skip_newlines();
      if (!tokens_.peek().is(":") && !(sliced && tokens_.peek().is("]"))) {
        adopt(access, query());
        access.children.back().label = bound;
      }
      if (bound == "step" || !tokens_.accept_past_newlines(":")) break;
      sliced = true;
    }
    tokens_.skip_newlines();
    tokens_.expect("]");
    if (!sliced) {
      access.text = syntax::index_method;
      access.children.back().label.clear();
    }
    return access;
  }

  node enclosed(std::string_view opener, std::string_view closer) {
    tokens_.skip_newlines();
    tokens_.expect(opener);
    tokens_.skip_newlines();
    auto inside = query();
    tokens_.skip_newlines();
    tokens_.expect(closer);
    return inside;
  }

  /// Calls `read_item` for each item up to `closer`. The last may have a comma after it.
  template <class Reader>
  void list(std::string_view closer, Reader read_item) {
    while (!tokens_.accept_past_newlines(closer)) {
      tokens_.skip_newlines();
      read_item();
      tokens_.skip_newlines();
      if (!tokens_.accept(",") && !tokens_.peek().is(closer)) {
        tokens_.throw_expected("`,` or `" + std::string{closer} + "`");
      }
    }
  }

  node with_arguments(node call) {
    tokens_.expect("(");
    list(")", [&] {
      std::string_view label;
      if (tokens_.at(token::kind::name) && tokens_.peek(1).is(":")) {
        label = tokens_.take().text;
        tokens_.take();
      }
      adopt(call, query());
      call.children.back().label = label;
    });
    return call;
  }

  node array(const token& opener) {
    auto items = make(form::array, opener, {});
    list("]", [&] { adopt(items, query()); });
    return items;
  }

  node object(const token& opener) {
    auto members = make(form::object, opener, {});
    list("}", [&] {
      adopt(members, query());
      tokens_.expect(":");
      tokens_.skip_newlines();
      adopt(members, query());
    });
    return members;
  }

  node conditional(const token& keyword) {
    auto choice = make(form::conditional, keyword, {});
    do {
      adopt(choice, query());
      adopt(choice, enclosed("{", "}"));
      if (!tokens_.accept_past_newlines("else")) return choice;
    } while (tokens_.accept("if"));
    adopt(choice, enclosed("{", "}"));
    return choice;
  }

  node match(const token& keyword) {
    auto choice = make(form::match, keyword, {}, cases_follow() ? node{} : query());
    tokens_.skip_newlines();
    tokens_.expect("{");
    while (!tokens_.accept_past_newlines("}")) {
      tokens_.skip_newlines();
      adopt(choice, tokens_.peek(1).is("=>") && tokens_.accept("_") ? node{} : query());
      tokens_.expect("=>");
      tokens_.skip_newlines();
      adopt(choice, query());
      if (!tokens_.accept(",") && !tokens_.skip_newlines() && !tokens_.peek().is("}")) {
        tokens_.throw_expected("`,`, a new line or `}`");
      }
    }
    return choice;
  }

  /// Whether a `{` after `match` opens the cases, and not an object that is the subject.
  bool cases_follow() const {
    if (!tokens_.peek().is("{")) return false;
    int depth = 0;
    for (std::size_t ahead = 1; tokens_.peek(ahead).type != token::kind::end; ++ahead) {
      const auto& next = tokens_.peek(ahead);
      if (depth == 0 && (next.is(":") || next.is("=>"))) return next.is("=>");
      if (next.is("{") || next.is("(") || next.is("[")) ++depth;
      if (next.is("}") || next.is(")") || next.is("]")) --depth;
      if (depth < 0) return !tokens_.peek(ahead + 1).is("{");
    }
    return true;
  }

  token_cursor& tokens_;
};

}  // namespace

node parse_query(token_cursor& tokens) { return query_parser{tokens}.query(); }

}  // namespace eddy::bloblang
