#include "plugins/lib/sql/analysis.hpp"

#include <array>

#include <sqlite3.h>

#include "core/base/text.hpp"

namespace eddy::sql {
namespace {

/// Whether the complaint may be due to columns that have been guessed wrongly, or not at all.
bool depends_on_columns(std::string_view complaint, const std::string& query) {
  constexpr std::array of_star{"do not have the same number", "term out of range",
                               "sub-select returns", "values for", "does not match any column"};
  const auto says = [&](const char* part) { return complaint.find(part) != std::string::npos; };
  const bool has_star = query.find('*') != std::string::npos;
  return says("ambiguous column") || (has_star && std::ranges::any_of(of_star, says));
}

/// Prepares the query again and again, giving its tables each column that SQLite misses.
class analyst {
 public:
  analyst(const std::string& query, const table_columns& known, std::string_view shared)
      : query_{query}, known_{known}, shared_{shared} {}

  result<analysis> run(const std::vector<std::string>& open_tables) {
    for (const auto& name : open_tables) tables_[name];
    auto outcome = attempt(tables_);
    while (!outcome && supply(outcome.error().summary)) outcome = attempt(tables_);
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
  /// The number of parameters.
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

  /// Adds the missing column where that ends the complaint. False if there is no such place.
  bool supply(const std::string& complaint) {
    const auto missing = missing_column(complaint);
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
        if (adopt_if_better(std::move(here_only), complaint)) return true;
      }
      if (adopt_if_better(std::move(everywhere), complaint)) return true;
    }
    return false;
  }

  bool adopt_if_better(table_columns guess, const std::string& complaint) {
    const auto outcome = attempt(guess);
    if (!outcome && outcome.error().summary == complaint) return false;
    tables_ = std::move(guess);
    return true;
  }

  const std::string& query_;
  const table_columns& known_;
  std::string_view shared_;
  table_columns tables_;
};

}  // namespace

std::optional<std::string> missing_column(std::string_view complaint) {
  constexpr std::string_view unknown = "no such column: ";
  constexpr std::string_view unjoined = "cannot join using column ";
  if (complaint.starts_with(unknown)) return std::string{complaint.substr(unknown.size())};
  if (!complaint.starts_with(unjoined)) return std::nullopt;
  return std::string{complaint.substr(0, complaint.rfind(" - ")).substr(unjoined.size())};
}

result<analysis> analyse(const std::string& query, const std::vector<std::string>& open,
                         const table_columns& known, std::string_view shared) {
  return analyst{query, known, shared}.run(open);
}

}  // namespace eddy::sql
