#include "plugins/lib/database/fields.hpp"

#include <fmt/format.h>

#include "plugins/lib/database/postgres_connection.hpp"

namespace eddy::database {
namespace {

constexpr const char* arguments_doc =
    "Gives an array with a [value](databases.md#types) for each placeholder.";
constexpr const char* prefix_doc = "SQL to put before the statement.";

std::optional<std::string> check_dsn(const connection_fields& fields) {
  if (!fields.is_sqlite()) return postgres::dsn_problem(fields.dsn);
  // These belong to Bento's driver. SQLite would ignore them.
  if (fields.dsn.find("?_") != std::string::npos || fields.dsn.find("&_") != std::string::npos) {
    return "parameters that start with _ are not supported; put a PRAGMA in init_statement";
  }
  return std::nullopt;
}

std::string in_dialect(const connection_fields& fields, const std::string& text) {
  return fields.is_sqlite() ? text : number_placeholders(text);
}

}  // namespace

void connection_fields::describe(config::spec<connection_fields>& spec) {
  using self = connection_fields;
  spec.field("driver", &self::driver, "The kind of [database](databases.md).")
      .required()
      .options({"postgres", "sqlite"});
  spec.field("dsn", &self::dsn, "A PostgreSQL connection string, or the path of an SQLite file.")
      .required()
      .not_empty();
  spec.field("init_files", &self::init_files,
             "Files of SQL to run once, on the first connection. Wildcards are allowed.");
  spec.field("init_statement", &self::init_statement, "SQL to run once, after `init_files`.");
  spec.field("conn_max_idle_time", &self::conn_max_idle_time,
             "Closes a connection that has been idle for this long.");
  spec.field("conn_max_life_time", &self::conn_max_life_time,
             "Replaces a connection that is this old.");
  spec.field("conn_max_idle", &self::conn_max_idle,
             "How many connections stay open after 10 s without use. One always does.");
  spec.field("conn_max_open", &self::conn_max_open,
             "The most connections of a processor, on all shards together. Zero means 8. An "
             "output has one, and so does SQLite.")
      .max(256);
  spec.field("timeout", &self::timeout, "The longest that one statement may take.")
      .min(std::chrono::milliseconds{1})
      .max(std::chrono::hours{24});
  spec.unsupported({"init_verify_conn", "secret_name", "iam_enabled", "azure", "region", "endpoint",
                    "credentials"});
  spec.check("dsn", check_dsn);
}

void select_fields::describe(config::spec<select_fields>& spec) {
  using self = select_fields;
  spec.include<connection_fields>();
  spec.field("table", &self::table, "The table, as SQL.").required().not_empty();
  spec.field("columns", &self::columns, "The columns, as SQL.").required().not_empty();
  spec.field("where", &self::where, "The condition, with a `?` for each argument.");
  spec.field("args_mapping", &self::args_mapping, arguments_doc);
  spec.field("prefix", &self::prefix, prefix_doc);
  spec.field("suffix", &self::suffix, "SQL to put after the statement, such as `ORDER BY id`.");
}

statement select_fields::make_statement() const {
  const auto text = fmt::format("{}\nSELECT {} FROM {}{}{}\n{}", prefix, fmt::join(columns, ", "),
                                table, where.empty() ? "" : " WHERE ", where, suffix);
  return {in_dialect(*this, text), args_mapping, /*wants_rows=*/true};
}

void insert_fields::describe(config::spec<insert_fields>& spec) {
  using self = insert_fields;
  spec.include<connection_fields>();
  spec.field("table", &self::table, "The table, as SQL.").required().not_empty();
  spec.field("columns", &self::columns, "The columns, as SQL.").required().not_empty();
  spec.field("args_mapping", &self::args_mapping,
             "Gives an array with a [value](databases.md#types) for each column.")
      .required();
  spec.field("prefix", &self::prefix, prefix_doc);
  spec.field("suffix", &self::suffix,
             "SQL to put after the statement, such as `ON CONFLICT DO NOTHING`.");
}

statement insert_fields::make_statement() const {
  const std::vector<std::string_view> placeholders(columns.size(), "?");
  const auto text = fmt::format("{}\nINSERT INTO {} ({}) VALUES ({})\n{}", prefix, table,
                                fmt::join(columns, ", "), fmt::join(placeholders, ", "), suffix);
  return {in_dialect(*this, text), args_mapping};
}

void raw_fields::describe(config::spec<raw_fields>& spec) {
  spec.include<connection_fields>();
  spec.field("query", &raw_fields::query,
             "One statement. Its placeholders are `$1`, `$2` and so on for PostgreSQL, and `?` for "
             "SQLite.")
      .required()
      .not_empty();
  spec.field("args_mapping", &raw_fields::args_mapping, arguments_doc);
  spec.unsupported({"unsafe_dynamic_query"});
}

std::string number_placeholders(std::string_view text) {
  std::string numbered;
  char quote = 0;
  unsigned count = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.substr(i).starts_with("??")) {
      numbered += text[++i];
    } else if (quote == 0 && text.substr(i).starts_with("--")) {
      // A comment lasts to the end of its line, whatever quotes it holds.
      quote = '\n';
      numbered += c;
    } else if (quote == 0 && c == '?') {
      numbered += fmt::format("${}", ++count);
    } else {
      if (c == quote) {
        quote = 0;
      } else if (quote == 0 && (c == '\'' || c == '"')) {
        quote = c;
      }
      numbered += c;
    }
  }
  return numbered;
}

}  // namespace eddy::database
