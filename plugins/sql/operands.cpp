#include "plugins/sql/operands.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/text.hpp"
#include "plugins/sql/numbers.hpp"

namespace eddy::sql {
namespace {

struct sql_token {
  /// At most one of these is set. A name is without its quotes, and its table.
  std::string name;
  std::string number;
  std::string symbol;

  bool is_one_of(std::initializer_list<std::string_view> symbols) const {
    return std::ranges::find(symbols, symbol) != symbols.end();
  }
  bool computes() const { return is_one_of({"+", "-", "*", "/", "%"}); }
  bool orders() const { return is_one_of({"<", "<=", ">", ">=", "between"}); }
};

/// With two empty ones at each end.
std::vector<sql_token> sql_tokens(const std::string& query) {
  static const RE2 skipped{R"((?s)(?:\s+|--[^\n]*|/\*.*?\*/)*)", RE2::Latin1};
  static const RE2 next{R"re((?s)(\d[\w.]*|\.\d\w*))re"
                        R"re(|((?:select|distinct|from|as|between)\b|'[^']*'|[:@$?]\w*))re"
                        R"re(|([\w\x80-\xff]+|"[^"]*"|\[[^\]]*\]|`[^`]*`)|(->>?|[<>]=|<>|.))re",
                        RE2::Latin1};
  const auto lower = ascii_lower(query);
  re2::StringPiece rest{lower};
  std::vector<sql_token> tokens(2);
  sql_token one;
  for (std::string word; RE2::Consume(&rest, skipped) &&
                         RE2::Consume(&rest, next, &one.number, &word, &one.name, &one.symbol);) {
    one.symbol += word;
    if (one.name.find_first_of("\"[`") == 0) one.name = one.name.substr(1, one.name.size() - 2);
    if (one.symbol == "." && !tokens.back().name.empty()) {
      tokens.pop_back();
    } else {
      tokens.push_back(one);
    }
  }
  tokens.resize(tokens.size() + 2);
  return tokens;
}

class checked_table final : public table {
 public:
  checked_table(std::unique_ptr<table> rows, std::vector<std::size_t> places)
      : rows_{std::move(rows)}, places_{std::move(places)} {
    columns = rows_->columns;
    has_rows = rows_->has_rows;
  }

  result<void> each_row(const visitor& visit) const override {
    return rows_->each_row([&](std::size_t row, std::span<const cell> cells) -> result<void> {
      for (const auto place : places_) {
        const auto* text = std::get_if<std::string_view>(&cells[place]);
        if (text != nullptr && !text->empty() && !converts_in_sqlite(trim(*text))) {
          return fail(not_a_number(row, columns[place].name, *text));
        }
      }
      return visit(row, cells);
    });
  }

 private:
  std::unique_ptr<table> rows_;
  std::vector<std::size_t> places_;
};

}  // namespace

std::set<std::string> operands_in(const std::string& query) {
  const auto tokens = sql_tokens(query);
  std::set<std::string> operands;
  std::set<std::string> aliases;
  for (auto at = tokens.begin() + 2; at != tokens.end() - 2; ++at) {
    // A function's name, or a value that something else is made of first.
    if (at->name.empty() || at[1].is_one_of({"(", "->", "->>", "|"})) continue;
    if (at[-1].symbol == "as") aliases.insert(at->name);
    if (at[-1].computes() || at[1].computes() || (at[1].orders() && !at[2].number.empty()) ||
        (at[-1].orders() && !at[-2].number.empty())) {
      operands.insert(at->name);
    }
  }
  std::erase_if(operands, [&](const auto& name) { return aliases.contains(name); });
  return operands;
}

std::unique_ptr<table> with_checked_operands(std::unique_ptr<table> rows,
                                             const std::set<std::string>& operands) {
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < rows->columns.size(); ++i) {
    if (operands.contains(ascii_lower(rows->columns[i].name))) places.push_back(i);
  }
  if (places.empty()) return rows;
  return std::make_unique<checked_table>(std::move(rows), std::move(places));
}

error not_a_number(std::size_t row, std::string_view column, std::string_view word) {
  return {fault::invalid, fmt::format("row {} has text where the query needs a number", row),
          fmt::format("row {}, column {:.100}: \"{:.100}\" is not a number", row, column, word)};
}

}  // namespace eddy::sql
