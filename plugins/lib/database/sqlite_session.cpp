#include <cmath>
#include <vector>

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/database/drivers.hpp"
#include "plugins/lib/database/values.hpp"
#include "plugins/lib/sql/functions.hpp"
#include "store/database.hpp"

namespace eddy::database {
namespace {

struct sqlite_deleter {
  void operator()(sqlite3* handle) const { sqlite3_close(handle); }
  void operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }
};

using sqlite_handle = std::unique_ptr<sqlite3, sqlite_deleter>;
using sqlite_statement = std::unique_ptr<sqlite3_stmt, sqlite_deleter>;

/// Returns a number as a double, unless that would lose digits.
std::optional<double> exact_double(const value& number) {
  constexpr std::size_t exact_digits = 15;
  const auto rounded = number.to_double();
  if (!rounded || number.type() == value::kind::real) return rounded;
  if (number.type() != value::kind::numeral) return std::nullopt;
  const auto text = number.text();
  return text.size() <= exact_digits || json::write(*rounded) == text ? rounded : std::nullopt;
}

/// Returns SQLite's status.
result<int> bind_argument(sqlite3_stmt* statement, int position, const value& argument) {
  if (argument.is_null()) return sqlite3_bind_null(statement, position);
  if (argument.is_bool()) return sqlite3_bind_int(statement, position, argument.as_bool() ? 1 : 0);
  if (argument.type() == value::kind::integer) {
    return sqlite3_bind_int64(statement, position, argument.as_integer());
  }
  if (const auto number = exact_double(argument)) {
    return sqlite3_bind_double(statement, position, *number);
  }
  if (argument.is_bytes()) {
    const auto bytes = argument.text();
    return sqlite3_bind_blob64(statement, position, bytes.data(), bytes.size(), SQLITE_STATIC);
  }
  const bool nested = argument.is_array() || argument.is_object();
  const auto text = nested ? json_text(argument) : to_text(argument);
  if (!text) return fail(text.error());
  return check_text(*text).map([&] {
    return sqlite3_bind_text64(statement, position, text->data(), text->size(), SQLITE_TRANSIENT,
                               SQLITE_UTF8);
  });
}

/// SQLite has no booleans, times or JSON, so the column's declared type tells them.
result<value> read_column(sqlite3_stmt* statement, int column) {
  const auto declared = [&](std::string_view name) {
    const auto* type = sqlite3_column_decltype(statement, column);
    return type != nullptr && equal_ignoring_case(type, name);
  };
  auto* const content = sqlite3_column_value(statement, column);
  switch (sqlite3_value_type(content)) {
    case SQLITE_INTEGER: {
      const std::int64_t number = sqlite3_value_int64(content);
      const bool truth = (number == 0 || number == 1) && (declared("boolean") || declared("bool"));
      return truth ? value{number == 1} : value{number};
    }
    case SQLITE_FLOAT: {
      const auto number = sqlite3_value_double(content);
      if (std::isfinite(number)) return value{number};
      return value{number > 0 ? "Infinity" : "-Infinity"};
    }
    case SQLITE_TEXT: {
      const auto text = sql::bytes_of(content);
      if (!is_utf8(text)) return value::bytes(text);
      if (declared("json")) return json::parse(text, json::depth_ceiling).value_or(text);
      return declared("timestamp") || declared("datetime") ? timestamp_or_text(text) : value{text};
    }
    case SQLITE_BLOB:
      return value::bytes(sql::bytes_of(content));
    default:
      return value{};
  }
}

class sqlite_session final : public session {
 public:
  sqlite_session(sqlite_handle db, const session_settings& settings)
      : db_{std::move(db)}, settings_{&settings} {
    constexpr int steps_between_checks = 10'000;
    sqlite3_busy_timeout(db_.get(), store::busy_timeout_ms);
    sqlite3_progress_handler(
        db_.get(), steps_between_checks,
        [](void* deadline) { return clock::now() > *static_cast<instant*>(deadline) ? 1 : 0; },
        &deadline_);
  }

  void run(std::span<transaction> transactions) override {
    for (auto& one : transactions) {
      if (auto ended = roll_back_if_open(commit(one.queries)); !ended) {
        one.failure = std::move(ended.error());
      }
    }
  }

  result<void> run_script(const std::string& script) override {
    return roll_back_if_open(execute(script.c_str())).map_error([](const error& cause) {
      return error{cause.kind, cause.reason()};
    });
  }

  result<void> ping() override { return {}; }
  bool broken() const override { return false; }

 private:
  error last_error() const {
    const int code = sqlite3_errcode(db_.get());
    if (code == SQLITE_INTERRUPT) {
      return {fault::timeout, "the statement took longer than its timeout"};
    }
    auto in_full = fmt::format("SQLite error: {}", sqlite3_errmsg(db_.get()));
    // Only a function's error can quote a value.
    if (code == SQLITE_ERROR) {
      return {fault::refused, "SQLite error: the statement failed", std::move(in_full)};
    }
    const bool row_at_fault =
        code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG;
    return {row_at_fault ? fault::refused : fault::delivery, std::move(in_full)};
  }

  result<void> execute(const char* script) {
    deadline_ = from_now(settings_->timeout);
    if (sqlite3_exec(db_.get(), script, nullptr, nullptr, nullptr) == SQLITE_OK) return {};
    return fail(last_error());
  }

  result<void> roll_back_if_open(result<void> ended) {
    if (sqlite3_get_autocommit(db_.get()) != 0) return ended;
    std::ignore = execute("ROLLBACK");
    return ended ? fail(left_open()) : std::move(ended);
  }

  result<void> prepare() {
    deadline_ = from_now(settings_->timeout);
    sqlite3_stmt* made = nullptr;
    const char* rest = settings_->statement.c_str();
    if (sqlite3_prepare_v2(db_.get(), rest, -1, &made, &rest) != SQLITE_OK) {
      // No row is at fault, and the table may yet be created.
      return fail(fault::delivery, last_error().reason());
    }
    sqlite_statement first{made};
    const int status = sqlite3_prepare_v2(db_.get(), rest, -1, &made, nullptr);
    const sqlite_statement second{made};
    if (!first || second || status != SQLITE_OK) {
      return fail(fault::delivery, "the query must be exactly one statement");
    }
    statement_ = std::move(first);
    return {};
  }

  result<void> commit(std::span<query* const> queries) {
    if (auto prepared = statement_ ? result<void>{} : prepare(); !prepared) return prepared;
    // A lone statement commits by itself, and some, such as VACUUM, cannot run in a transaction.
    if (queries.size() == 1) return run_one(*queries.front());
    auto ended = execute("BEGIN");
    for (auto* one : queries) {
      if (ended) ended = run_one(*one);
    }
    return ended ? execute("COMMIT") : ended;
  }

  result<void> bind_all(const query& one) const {
    const auto count = static_cast<std::size_t>(sqlite3_bind_parameter_count(statement_.get()));
    if (auto counted = check_argument_count(one, count); !counted) return counted;
    for (std::size_t i = 0; i < count; ++i) {
      auto bound =
          bind_argument(statement_.get(), static_cast<int>(i + 1), one.arguments.items()[i]);
      if (!bound) return fail(in_argument(i, std::move(bound.error())));
      if (*bound != SQLITE_OK) return fail(last_error());
    }
    return {};
  }

  std::vector<value> keys() const {
    std::vector<std::string> names;
    for (int i = 0; i < sqlite3_column_count(statement_.get()); ++i) {
      const auto* name = sqlite3_column_name(statement_.get(), i);
      names.emplace_back(name != nullptr ? name : "");
    }
    return column_keys(std::move(names));
  }

  result<void> run_one(query& one) {
    if (auto bound = bind_all(one); !bound) return bound;
    deadline_ = from_now(settings_->timeout);
    auto* const statement = statement_.get();
    row_collector rows{one};
    std::vector<value> names;
    const auto cell = [&](std::size_t i) { return read_column(statement, static_cast<int>(i)); };
    while (sqlite3_step(statement) == SQLITE_ROW) {
      if (!settings_->wants_rows) continue;
      // The first step prepares the statement again if the schema has changed.
      if (names.empty()) names = keys();
      if (!rows.add(names, cell)) break;
    }
    const int status = sqlite3_reset(statement);
    if (status == SQLITE_OK) {
      if (settings_->wants_rows) rows.finish();
      return {};
    }
    auto cause = last_error();
    // A table that has been dropped gives the same code as a function that rejects a value.
    if (status == SQLITE_ERROR) {
      statement_.reset();
      if (auto prepared = prepare(); !prepared) return prepared;
    }
    return fail(std::move(cause));
  }

  sqlite_handle db_;
  const session_settings* settings_;
  sqlite_statement statement_;
  instant deadline_ = never;
};

}  // namespace

result<std::unique_ptr<session>> open_sqlite(const session_settings& settings) {
  sqlite3* made = nullptr;
  const int status = sqlite3_open_v2(
      settings.dsn.c_str(), &made,
      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  sqlite_handle db{made};
  if (status != SQLITE_OK) {
    return fail(outage(fault::unavailable,
                       fmt::format("cannot open the SQLite database: {}", sqlite3_errstr(status))));
  }
  return std::make_unique<sqlite_session>(std::move(db), settings);
}

}  // namespace eddy::database
