#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "bloblang/config.hpp"
#include "core/message/delivery.hpp"
#include "plugins/lib/sql/analysis.hpp"
#include "plugins/lib/sql/result_writer.hpp"

namespace eddy::sql {

/// An entry of `tables`: a table that comes from a file, or from an earlier component's output.
struct extra_table : table_format {
  std::string file;
  std::string producer;

  static void describe(config::spec<extra_table>& spec);
};

/// The settings and the logic of `sql_transform`. Reading the config loads the table files and
/// checks the SQL.
struct transform : table_format {
  std::string query;
  bloblang::mapping args_mapping;
  result_format output_format = result_format::json;
  std::vector<std::pair<std::string, extra_table>> tables;
  std::vector<std::string> optional_columns;
  std::vector<std::string> json_columns;
  duration timeout = std::chrono::seconds{5};
  std::size_t max_memory = std::size_t{128} << 20U;

  static void describe(config::spec<transform>& spec);

  /// Runs the query on one of the job's messages. Blocks, and may be called from any thread.
  result<std::shared_ptr<const payload>> run(const delivery& job, std::size_t index) const;

 private:
  struct compiled {
    /// The database image of the tables that come from files. Empty if they could not be loaded.
    std::optional<std::string> reference;
    /// The names of the tables that the query reads, other than those from files.
    std::set<std::string> read;
    query_hints hints;
    /// The tables in `reference`.
    std::vector<stored_table> files;
    last_uses uses;
  };
  struct loaded_table;

  std::optional<std::string> load_files() const;
  std::optional<std::string> check_query() const;

  result<loaded_table> read(const std::string& name, batch messages,
                            const table_format& format) const;
  result<std::vector<loaded_table>> read_tables(const delivery& job, std::size_t index) const;
  result<std::vector<stored_table>> load(sandbox& db, std::span<const loaded_table> loaded) const;
  /// Converts each column as the query's use of it requires. Fails if a result would be wrong.
  result<void> resolve_types(sandbox& db, std::span<const loaded_table> loaded,
                             std::vector<stored_table> stored, const value& arguments) const;
  /// Adds the offending row, or the available column names, to a query's error.
  static error explain(error cause, const sandbox& db, std::span<const loaded_table> loaded);

  std::shared_ptr<compiled> compiled_ = std::make_shared<compiled>();
};

}  // namespace eddy::sql
