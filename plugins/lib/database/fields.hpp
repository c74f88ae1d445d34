#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"

namespace eddy::database {

/// The fields that say which database a component uses, and how.
struct connection_fields {
  std::string driver;
  std::string dsn;
  std::vector<std::string> init_files;
  std::string init_statement;
  std::optional<duration> conn_max_idle_time;
  std::optional<duration> conn_max_life_time;
  std::int64_t conn_max_idle = 2;
  std::int64_t conn_max_open = 0;
  duration timeout = std::chrono::seconds{30};

  static void describe(config::spec<connection_fields>& spec);

  bool is_sqlite() const { return driver == "sqlite"; }
};

/// What a component runs for each message.
struct statement {
  std::string text;
  bloblang::mapping arguments;
  bool wants_rows = false;
  /// Whether the queries of different messages may share a transaction.
  bool shares_commits = true;
};

struct select_fields : connection_fields {
  std::string table;
  std::vector<std::string> columns;
  std::string where;
  bloblang::mapping args_mapping;
  std::string prefix;
  std::string suffix;

  static void describe(config::spec<select_fields>& spec);
  statement make_statement() const;
};

struct insert_fields : connection_fields {
  std::string table;
  std::vector<std::string> columns;
  bloblang::mapping args_mapping;
  std::string prefix;
  std::string suffix;

  static void describe(config::spec<insert_fields>& spec);
  statement make_statement() const;
};

struct raw_fields : connection_fields {
  std::string query;
  bloblang::mapping args_mapping;

  static void describe(config::spec<raw_fields>& spec);
  statement make_statement() const { return {query, args_mapping}; }
};

/// Rewrites each `?` outside quotes as `$1`, `$2` and so on. `??` stands for a question mark.
std::string number_placeholders(std::string_view text);

}  // namespace eddy::database
