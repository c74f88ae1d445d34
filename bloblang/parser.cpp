#include "bloblang/parser.hpp"

#include <utility>

#include "bloblang/body_text.hpp"
#include "bloblang/query_parser.hpp"

namespace eddy::bloblang {
namespace {

using syntax::action;
using syntax::statement;

class statement_parser {
 public:
  explicit statement_parser(std::span<const token> tokens) : tokens_{tokens} {}

  std::vector<statement> whole_mapping() {
    auto all = statements();
    if (!tokens_.at(token::kind::end)) tokens_.throw_expected("a statement");
    return all;
  }

 private:
  bool at_end_of_block() const { return tokens_.at(token::kind::end) || tokens_.peek().is("}"); }

  std::vector<statement> statements() {
    std::vector<statement> all;
    tokens_.skip_newlines();
    while (!at_end_of_block()) {
      all.push_back(one_statement());
      if (!tokens_.skip_newlines() && !at_end_of_block()) {
        tokens_.throw_expected("the end of the line");
      }
    }
    return all;
  }

  std::vector<statement> block() {
    const token_cursor::level deeper{tokens_};
    tokens_.skip_newlines();
    tokens_.expect("{");
    auto body = statements();
    tokens_.expect("}");
    return body;
  }

  statement one_statement() {
    if (!tokens_.at(token::kind::name)) tokens_.throw_expected("a statement");
    const auto& first = tokens_.take();
    statement next{.does = action_of(first), .offset = first.offset};
    switch (next.does) {
      case action::assign:
        if (!first.is("root")) next.path.emplace_back(first.text);
        while (tokens_.accept(".")) next.path.push_back(tokens_.take_key("a field"));
        next.query = assigned_query();
        break;
      case action::let:
      case action::set_metadata:
        next.name = tokens_.take_key("a name");
        [[fallthrough]];
      case action::replace_metadata:
        next.query = assigned_query();
        break;
      case action::choose:
        next.branches = branches();
        break;
      case action::define_map:
        next.name = tokens_.take_key("a name");
        next.branches.push_back({.body = block()});
        break;
      case action::import:
      case action::from:
        next.name = tokens_.take_key("a file's name");
        break;
    }
    return next;
  }

  /// No word is reserved: `map = 1` and `let.x = 1` assign to fields.
  action action_of(const token& first) const {
    const auto& next = tokens_.peek();
    if (first.is("meta") && next.is("=")) return action::replace_metadata;
    if (next.is("=") || next.is(".")) return action::assign;
    if (first.is("let")) return action::let;
    if (first.is("meta")) return action::set_metadata;
    if (first.is("if")) return action::choose;
    if (first.is("map")) return action::define_map;
    if (first.is("import") && next.type == token::kind::string) return action::import;
    if (first.is("from") && next.type == token::kind::string) return action::from;
    return action::assign;
  }

  syntax::node assigned_query() {
    if (tokens_.peek().is("-") && tokens_.peek().attached) {
      throw syntax_error{tokens_.peek().offset, "a name with `-` in it needs double quotes"};
    }
    tokens_.expect("=");
    return parse_query(tokens_);
  }

  std::vector<syntax::branch> branches() {
    std::vector<syntax::branch> all;
    do {
      auto condition = parse_query(tokens_);
      all.push_back({std::move(condition), block()});
      if (!tokens_.accept_past_newlines("else")) return all;
    } while (tokens_.accept("if"));
    all.push_back({.body = block()});
    return all;
  }

  token_cursor tokens_;
};

syntax::node lone_query(std::span<const token> all, std::string_view ending) {
  token_cursor tokens{all};
  tokens.skip_newlines();
  auto query = parse_query(tokens);
  tokens.skip_newlines();
  if (!tokens.at(token::kind::end)) tokens.throw_expected(ending);
  return query;
}

}  // namespace

std::vector<statement> parse_mapping(std::string_view source) {
  const auto tokens = tokenize(source);
  if (const auto end = tokens.back().offset; end != source.size()) {
    throw syntax_error{end, "this `}` closes nothing"};
  }
  try {
    auto statements = statement_parser{tokens}.whole_mapping();
    mark_text_uses(statements);
    return statements;
  } catch (const syntax_error& as_statements) {
    try {
      auto query = lone_query(tokens, "the end of a mapping that is one query");
      mark_text_uses(query, used_as::unchanged);
      return {{.offset = query.offset, .query = std::move(query)}};
    } catch (const syntax_error& as_query) {
      // Report the error of the parse that got further, unless the query merely ran into an `=`.
      const bool meant_query = as_query.offset > as_statements.offset &&
                               !source.substr(as_query.offset).starts_with("= ");
      throw meant_query ? as_query : as_statements;
    }
  }
}

syntax::node parse_interpolated_query(std::string_view source, std::size_t& offset) {
  const auto tokens = tokenize(source, offset);
  auto query = lone_query(tokens, "`}`");
  offset = tokens.back().offset;
  if (offset == source.size()) throw syntax_error{offset, "expected `}` to end the interpolation"};
  ++offset;
  mark_text_uses(query, used_as::text);
  return query;
}

}  // namespace eddy::bloblang
