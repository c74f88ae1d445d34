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

struct extra_table : table_format {
  std::string file;
  std::string producer;

  static void describe(config::spec<extra_table>& spec);
};

/// A query with all its settings. Reading its config loads its files and checks its SQL.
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

  /// The result for one of the job's messages. It blocks, and is safe from any thread.
  result<std::shared_ptr<const payload>> run(const delivery& job, std::size_t index) const;

 private:
  struct compiled {
    /// The database of the files among `tables`, unless they could not be loaded.
    std::optional<std::string> reference;
    /// The other tables that the query reads.
    std::set<std::string> read;
    demands asked;
    /// The tables in `reference`.
    std::vector<stored_table> files;
  };
  struct loaded_table;

  std::optional<std::string> load_files() const;
  std::optional<std::string> check_query() const;

  result<loaded_table> read(const std::string& name, batch messages,
                            const table_format& format) const;
  result<std::vector<loaded_table>> read_tables(const delivery& job, std::size_t index) const;
  result<std::vector<stored_table>> load(sandbox& db, std::span<const loaded_table> loaded) const;
  result<void> settle_types(sandbox& db, std::span<const loaded_table> loaded,
                            std::vector<stored_table> stored, const value& arguments) const;
  static error explain(error cause, const sandbox& db, std::span<const loaded_table> loaded);

  std::shared_ptr<compiled> compiled_ = std::make_shared<compiled>();
};

}  // namespace eddy::sql
