#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/time.hpp"
#include "plugins/lib/sql/column_rules.hpp"
#include "plugins/lib/sql/last_uses.hpp"
#include "plugins/lib/sql/memory_limit.hpp"
#include "plugins/lib/sql/table.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace eddy::sql {

struct sqlite_closer {
  void operator()(sqlite3* db) const;
  void operator()(sqlite3_stmt* prepared) const;
};

using statement = std::unique_ptr<sqlite3_stmt, sqlite_closer>;

struct sandbox_limits {
  std::size_t memory = SIZE_MAX;
  /// The most bytes in one value, and in the result.
  std::size_t length = SIZE_MAX;
  instant deadline = never;
  /// Returns true once nobody wants the result, which interrupts the query.
  std::function<bool()> abandoned = [] { return false; };
};

/// A table in a sandbox, with statistics about its cells.
struct stored_table {
  std::string name;
  std::vector<column> columns;
  /// One entry for each column. Set by `sandbox::store`.
  std::vector<cell_stats> cells;
  /// The ID of the table's first column.
  column_id id;
};

/// An in-memory SQLite database that runs a read-only query within limits on time and memory. It
/// must be created, used and destroyed on one thread.
class sandbox {
 public:
  /// `shared` is the `image` of another sandbox, whose tables are read without a copy. It may be
  /// empty, and must outlive this sandbox.
  sandbox(sandbox_limits limits, std::string_view shared);
  sandbox(const sandbox&) = delete;
  sandbox& operator=(const sandbox&) = delete;

  /// SQLite's number for the database that is attached from `shared`.
  static constexpr int shared_database = 2;

  /// Creates an empty table, replacing any table of that name.
  result<void> create(const std::string& name, std::span<const column> columns);
  /// Creates and fills the table, and sets its `cells` and `id`. Columns that `rows` lacks are
  /// null.
  result<void> store(stored_table& target, const table& rows);
  /// Returns the serialized database.
  result<std::string> image();

  /// Prepares a single read-only statement. An SQL error is `fault::invalid`, with SQLite's text.
  result<statement> prepare(const std::string& query);

  /// Returns how the query uses the columns of `tables`. Fails if the query needs a number from a
  /// parameter that holds non-numeric text.
  result<query_uses> uses(const std::string& query, const value& arguments,
                          std::span<const stored_table> tables, last_uses& memo);

  /// Computes the values that the query's functions return. Fails if the query would misread any.
  result<void> check_results(const std::string& query, const value& arguments,
                             const query_uses& found);

  /// Sets how a column of `numerals` compares.
  void set_order(const stored_table& owner, std::size_t position, numeral_order order);

  /// Binds the parameters: an array by position, and an object by name.
  result<void> bind(sqlite3_stmt* query, const value& arguments) {
    return bind(query, arguments, query);
  }

  /// Advances to the next row. Returns false after the last row.
  result<bool> step(sqlite3_stmt* query);

  /// The text that a sum failed on, if one did.
  const std::optional<std::string>& non_numeric_addend() const { return non_numeric_addend_; }

 private:
  static int authorize(void* self, int action, const char* first, const char* second,
                       const char* schema, const char* trigger);

  static void add_collation(void* self, sqlite3* db, int encoding, const char* name);

  result<void> fill(stored_table& target, const table& rows);
  /// Prepares SQL that eddy wrote, without the checks of `prepare`.
  result<statement> prepare_trusted(const std::string& sql);
  result<std::vector<instruction>> program_of(const std::string& sql);
  result<query_uses> trace_uses(const std::string& query, program_inputs inputs);
  /// Binds the parameters of `query` to those of `target` with the same numbers.
  result<void> bind(sqlite3_stmt* query, const value& arguments, sqlite3_stmt* target);
  result<void> count_values(sqlite3_stmt* listing, cell_stats& cells);
  result<void> resolve_parameter(int index, std::string_view text, const column_use& use);

  bool must_stop() const { return clock::now() >= limits_.deadline || limits_.abandoned(); }
  result<void> execute(const std::string& sql);
  tl::unexpected<error> failure(int code) const;

  sandbox_limits limits_;
  memory_limit memory_limit_;
  std::optional<std::string> non_numeric_addend_;
  /// The order that each collation applies, by the collation's name.
  std::map<std::string, numeral_order> orders_;
  /// The parameters whose text `bind` must turn into a number.
  std::map<int, cell> numeric_parameters_;
  /// Set while the user's SQL runs, and cleared while eddy creates tables.
  bool read_only_ = false;
  std::unique_ptr<sqlite3, sqlite_closer> db_;
};

/// Returns the SQL type that a column is declared with, as `sqlite3_column_decltype` reports it.
const char* declared_type(column_type type);

}  // namespace eddy::sql
