#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "plugins/lib/sql/column_rules.hpp"
#include "plugins/lib/sql/memory_budget.hpp"
#include "plugins/lib/sql/table.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace eddy::sql {

struct sqlite_closer {
  void operator()(sqlite3* db) const;
  void operator()(sqlite3_stmt* prepared) const;
};

using statement = std::unique_ptr<sqlite3_stmt, sqlite_closer>;

struct bounds {
  std::size_t memory = SIZE_MAX;
  /// Of one value, and of the result.
  std::size_t length = SIZE_MAX;
  instant deadline = never;
  /// Whether nobody wants the result any more.
  std::function<bool()> abandoned = [] { return false; };
};

/// A table in a sandbox, and what was found in it.
struct stored_table {
  std::string name;
  std::vector<column> columns;
  /// One for each column, once it is filled.
  std::vector<cell_census> cells;
  /// That of its first column.
  column_id id;
};

/// A database in memory, in which a query can only read. It lives and dies on one thread.
class sandbox {
 public:
  /// `shared` is the `image` of another one, whose tables are read in place. It may be empty, and
  /// must outlive this.
  sandbox(bounds limits, std::string_view shared);
  sandbox(const sandbox&) = delete;
  sandbox& operator=(const sandbox&) = delete;

  /// The number of the database that `shared` becomes.
  static constexpr int shared_database = 2;

  /// Replaces any table of that name.
  result<void> create(const std::string& name, std::span<const column> columns);
  /// Creates the table, and sets its `cells` and `id`. Columns past those of `rows` are null.
  result<void> store(stored_table& target, const table& rows);
  result<std::string> image();

  /// One statement that only reads. A fault in it is `fault::invalid`, in SQLite's words.
  result<statement> prepare(const std::string& query);

  /// What the query does with the columns of `tables`. It fails if the query needs a number in a
  /// parameter that is other text.
  result<query_uses> uses(const std::string& query, const value& arguments,
                          std::span<const stored_table> tables);

  /// Lists the values of the query's functions, and fails if it would misread one of them.
  result<void> check_results(const std::string& query, const value& arguments,
                             const query_uses& found);

  /// Sets how a column of `numerals` compares.
  void order_by(const stored_table& owner, std::size_t place, numeral_order order);

  /// An array binds by position, and an object by name.
  result<void> bind(sqlite3_stmt* query, const value& arguments) {
    return bind(query, arguments, query);
  }

  /// False after the last row.
  result<bool> step(sqlite3_stmt* query);

  /// The text that a sum failed on, if one did.
  const std::optional<std::string>& bad_addend() const { return bad_addend_; }

 private:
  static int authorize(void* self, int action, const char* first, const char* second,
                       const char* schema, const char* trigger);

  static void add_collation(void* self, sqlite3* db, int encoding, const char* name);

  result<void> fill(stored_table& target, const table& rows);
  result<statement> prepare_own(const std::string& sql);
  result<std::vector<instruction>> program_of(const std::string& sql);
  /// Binds the parameters of `query` to those of `target` with the same numbers.
  result<void> bind(sqlite3_stmt* query, const value& arguments, sqlite3_stmt* target);
  result<void> count_values(sqlite3_stmt* listing, cell_census& cells);
  result<void> settle_parameter(int index, std::string_view text, const column_use& use);

  bool must_stop() const { return clock::now() >= limits_.deadline || limits_.abandoned(); }
  result<void> execute(const std::string& sql);
  tl::unexpected<error> failure(int code) const;

  bounds limits_;
  memory_budget budget_;
  std::optional<std::string> bad_addend_;
  /// By the name of the collation.
  std::map<std::string, numeral_order> orders_;
  /// The parameters whose text `bind` must turn into a number.
  std::map<int, cell> numeric_parameters_;
  /// Set while the SQL that runs is not ours.
  bool read_only_ = false;
  std::unique_ptr<sqlite3, sqlite_closer> db_;
};

/// As `sqlite3_column_decltype` gives it back.
const char* declared_type(column_type type);

}  // namespace eddy::sql
