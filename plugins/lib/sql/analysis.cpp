#include "plugins/lib/sql/analysis.hpp"

#include <array>

#include <sqlite3.h>

#include "core/base/text.hpp"

namespace eddy::sql {
namespace {

/// Whether SQLite's error may come from a wrong or incomplete guess at the columns.
bool depends_on_columns(std::string_view error_text, const std::string& query) {
  constexpr std::array of_star{"do not have the same number", "term out of range",
                               "sub-select returns", "values for", "does not match any column"};
  const auto says = [&](const char* part) { return error_text.find(part) != std::string::npos; };
  const bool has_star = query.find('*') != std::string::npos;
  return says("ambiguous column") || (has_star && std::ranges::any_of(of_star, says));
}

/// Infers the columns of open tables. It prepares the query repeatedly, and each time adds the
/// column that SQLite reports as missing.
class query_analyser {
 public:
  query_analyser(const std::string& query, const table_columns& known, std::string_view shared)
      : query_{query}, known_{known}, shared_{shared} {}

  result<analysis> run(const std::vector<std::string>& open_tables) {
    for (const auto& name : open_tables) tables_[name];
    auto outcome = attempt(tables_);
    while (!outcome && add_missing_column(outcome.error().summary)) outcome = attempt(tables_);
    if (!outcome) {
      if (!depends_on_columns(outcome.error().summary, query_)) return fail(outcome.error());
      return analysis{tables_, std::nullopt};
    }
    for (const auto& name : open_tables) {
      auto others = tables_;
      others.erase(name);
      if (attempt(others)) tables_ = std::move(others);
    }
    return analysis{tables_, *outcome};
  }

 private:
  /// Prepares the query against these tables, and returns its number of parameters.
  result<int> attempt(table_columns tables) const {
    tables.insert(known_.begin(), known_.end());
    sandbox db{{}, shared_};
    for (const auto& [name, names] : tables) {
      std::vector<column> columns;
      columns.reserve(names.size());
      for (const auto& one : names) columns.push_back({one});
      if (auto made = db.create(name, columns); !made) return fail(std::move(made.error()));
    }
    return db.prepare(query_).map(
        [](const statement& prepared) { return sqlite3_bind_parameter_count(prepared.get()); });
  }

  /// Adds the missing column to a table where it ends the error. Returns false if no table does.
  bool add_missing_column(const std::string& error_text) {
    const auto missing = missing_column(error_text);
    if (!missing) return false;
    // In `a.b`, the first part is a table or belongs to a quoted name.
    for (const auto& name : {missing->substr(missing->rfind('.') + 1),
                             missing->substr(missing->find('.') + 1), *missing}) {
      auto everywhere = tables_;
      for (auto& [table_name, columns] : everywhere) {
        const auto same = [&](const auto& one) { return equal_ignoring_case(one, name); };
        if (std::ranges::any_of(columns, same)) continue;
        columns.push_back(name);
        auto here_only = tables_;
        here_only[table_name] = columns;
        if (adopt_if_better(std::move(here_only), error_text)) return true;
      }
      if (adopt_if_better(std::move(everywhere), error_text)) return true;
    }
    return false;
  }

  bool adopt_if_better(table_columns guess, const std::string& error_text) {
    const auto outcome = attempt(guess);
    if (!outcome && outcome.error().summary == error_text) return false;
    tables_ = std::move(guess);
    return true;
  }

  const std::string& query_;
  const table_columns& known_;
  std::string_view shared_;
  table_columns tables_;
};

}  // namespace

std::optional<std::string> missing_column(std::string_view error_text) {
  constexpr std::string_view unknown = "no such column: ";
  constexpr std::string_view unjoined = "cannot join using column ";
  // Newer versions of SQLite add this, and the quotes, to a name that was in double quotes.
  constexpr std::string_view hint = "\" - should this be a string literal in single-quotes?";
  if (error_text.starts_with(unknown)) {
    auto name = error_text.substr(unknown.size());
    if (name.ends_with(hint)) name = name.substr(1, name.size() - hint.size() - 1);
    return std::string{name};
  }
  if (!error_text.starts_with(unjoined)) return std::nullopt;
  return std::string{error_text.substr(0, error_text.rfind(" - ")).substr(unjoined.size())};
}

result<analysis> analyse(const std::string& query, const std::vector<std::string>& open,
                         const table_columns& known, std::string_view shared) {
  return query_analyser{query, known, shared}.run(open);
}

}  // namespace eddy::sql
