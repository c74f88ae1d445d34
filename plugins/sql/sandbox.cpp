#include "plugins/sql/sandbox.hpp"

#include <array>
#include <climits>

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/text.hpp"
#include "plugins/sql/functions.hpp"
#include "plugins/sql/json_table.hpp"

namespace eddy::sql {
namespace {

std::string quoted_name(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

int bind_cell(sqlite3_stmt* to, int index, const cell& content, sqlite3_destructor_type lifetime) {
  if (const auto* text = std::get_if<std::string_view>(&content)) {
    return sqlite3_bind_text64(to, index, text->empty() ? "" : text->data(), text->size(), lifetime,
                               SQLITE_UTF8);
  }
  if (const auto* whole = std::get_if<std::int64_t>(&content)) {
    return sqlite3_bind_int64(to, index, *whole);
  }
  if (const auto* real = std::get_if<double>(&content))
    return sqlite3_bind_double(to, index, *real);
  return sqlite3_bind_null(to, index);
}

const value* argument_for(sqlite3_stmt* query, int index, const value& arguments) {
  if (arguments.is_array()) return &arguments.items()[static_cast<std::size_t>(index) - 1];
  const auto* name = sqlite3_bind_parameter_name(query, index);
  return name != nullptr ? arguments.find(name + 1) : nullptr;
}

}  // namespace

void sqlite_closer::operator()(sqlite3* db) const { sqlite3_close_v2(db); }
void sqlite_closer::operator()(sqlite3_stmt* prepared) const { sqlite3_finalize(prepared); }

const char* declared_type(column_type type) {
  constexpr std::array names{"", "INTEGER", "REAL", "TEXT", "BOOLEAN", "JSON_TEXT"};
  return names.at(static_cast<std::size_t>(type));
}

sandbox::sandbox(bounds limits, std::string_view shared)
    : limits_{std::move(limits)}, budget_{limits_.memory} {
  sqlite3* db = nullptr;
  const auto opened =
      sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  db_.reset(db);
  bool ready = opened == SQLITE_OK && replace_functions(db, bad_addend_) &&
               execute("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY");
  if (ready && !shared.empty()) {
    auto* pages = reinterpret_cast<unsigned char*>(const_cast<char*>(shared.data()));
    ready = execute("ATTACH ':memory:' AS reference") &&
            sqlite3_deserialize(db, "reference", pages, std::ssize(shared), std::ssize(shared),
                                SQLITE_DESERIALIZE_READONLY) == SQLITE_OK;
  }
  if (!ready) throw std::runtime_error{fmt::format("cannot start SQLite: {}", sqlite3_errmsg(db))};

  // Or else a misspelt "column" is a string.
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
  // Matching cannot be interrupted, and its time grows with this.
  sqlite3_limit(db, SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 256);
  sqlite3_set_authorizer(db, authorize, this);
  constexpr int instructions_between_checks = 256;
  sqlite3_progress_handler(
      db, instructions_between_checks,
      [](void* self) { return static_cast<sandbox*>(self)->must_stop() ? 1 : 0; }, this);
}

int sandbox::authorize(void* self, int action, const char* /*first*/, const char* second,
                       const char* /*schema*/, const char* /*trigger*/) {
  if (!static_cast<sandbox*>(self)->read_only_) return SQLITE_OK;
  const bool allowed =
      action == SQLITE_FUNCTION
          ? !equal_ignoring_case(second, "load_extension") &&
                !equal_ignoring_case(second, "fts3_tokenizer")
          : action == SQLITE_SELECT || action == SQLITE_READ || action == SQLITE_RECURSIVE;
  return allowed ? SQLITE_OK : SQLITE_DENY;
}

tl::unexpected<error> sandbox::failure(int code) const {
  // A query can run out of either by itself, but a table only because of the message.
  const auto too_much = read_only_ ? fault::processing : fault::too_large;
  switch (code) {
    case SQLITE_INTERRUPT:
      return fail(fault::timeout, "the query did not end within its timeout");
    case SQLITE_NOMEM:
      return fail(too_much, "the tables and the query need more than max_memory");
    case SQLITE_TOOBIG:
      return fail(too_much, "a value is longer than limits.max_body_bytes");
    default:
      return fail(fault::invalid, sqlite3_errmsg(db_.get()));
  }
}

result<void> sandbox::execute(const std::string& sql) {
  const auto code = sqlite3_exec(db_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) return failure(code);
  return {};
}

result<void> sandbox::create(const std::string& name, std::span<const column> columns) {
  std::string list;
  for (const auto& one : columns) {
    if (!list.empty()) list += ", ";
    list += quoted_name(one.name) + ' ' + declared_type(one.type);
  }
  // A table must have a column.
  return execute(fmt::format("CREATE TABLE {} ({})", quoted_name(name), list.empty() ? "_" : list));
}

result<void> sandbox::fill(const std::string& name, const table& rows) {
  if (!rows.has_rows) return {};
  std::string names;
  std::string places;
  for (const auto& one : rows.columns) {
    names += (names.empty() ? "" : ",") + quoted_name(one.name);
    places += places.empty() ? "?" : ",?";
  }
  const auto sql =
      fmt::format("INSERT INTO {} {}", quoted_name(name),
                  names.empty() ? "DEFAULT VALUES" : "(" + names + ") VALUES (" + places + ")");
  sqlite3_stmt* insert = nullptr;
  const auto prepared = sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &insert, nullptr);
  const statement owner{insert};
  if (prepared != SQLITE_OK) return failure(prepared);

  const auto add = [&](std::size_t /*row*/, std::span<const cell> cells) -> result<void> {
    int index = 0;
    for (const auto& content : cells) {
      const auto bound = bind_cell(insert, ++index, content, SQLITE_STATIC);
      if (bound != SQLITE_OK) return failure(bound);
    }
    if (const auto code = sqlite3_step(insert); code != SQLITE_DONE) return failure(code);
    sqlite3_reset(insert);
    return {};
  };
  return execute("BEGIN").and_then([&] { return rows.each_row(add); }).and_then([&] {
    return execute("COMMIT");
  });
}

result<std::string> sandbox::image() {
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> pages{
      sqlite3_serialize(db_.get(), "main", &size, 0), sqlite3_free};
  if (!pages) return failure(SQLITE_NOMEM);
  return std::string{reinterpret_cast<const char*>(pages.get()), static_cast<std::size_t>(size)};
}

result<statement> sandbox::prepare(const std::string& query) {
  // Their first use changes the schema, which the query itself may not.
  const auto lower = ascii_lower(query);
  if (lower.find("json_each") != std::string::npos ||
      lower.find("json_tree") != std::string::npos) {
    if (auto known = execute("SELECT 1 FROM json_each(0), json_tree(0)"); !known) {
      return fail(std::move(known.error()));
    }
  }
  read_only_ = true;
  sqlite3_limit(db_.get(), SQLITE_LIMIT_LENGTH,
                static_cast<int>(std::clamp<std::size_t>(limits_.length, 1U << 16U, INT_MAX)));
  statement first;
  for (const char* rest = query.c_str(); *rest != '\0';) {
    sqlite3_stmt* raw = nullptr;
    const auto code = sqlite3_prepare_v2(db_.get(), rest, -1, &raw, &rest);
    statement next{raw};
    if (code == SQLITE_AUTH || (next && sqlite3_stmt_readonly(raw) == 0)) {
      return fail(fault::invalid, "a query can only read its tables, as SELECT does");
    }
    if (code != SQLITE_OK) return failure(code);
    if (first && next) return fail(fault::invalid, "there is more than one statement");
    if (next) first = std::move(next);
  }
  if (sqlite3_column_count(first.get()) == 0) return fail(fault::invalid, "there is no SELECT");
  return first;
}

result<void> sandbox::bind(sqlite3_stmt* query, const value& arguments) {
  const auto count = sqlite3_bind_parameter_count(query);
  if (!arguments.is_object() && (!arguments.is_array() || std::ssize(arguments.items()) != count)) {
    return fail(fault::processing,
                fmt::format("args_mapping must give an array of {}, or an object", count));
  }
  for (int index = 1; index <= count; ++index) {
    const auto* argument = argument_for(query, index, arguments);
    if (argument == nullptr) {
      return fail(fault::processing, fmt::format("args_mapping gives no parameter {}", index));
    }
    std::string room;
    const auto bound = bind_cell(query, index, cell_for(*argument, room), SQLITE_TRANSIENT);
    if (bound != SQLITE_OK) return failure(bound);
  }
  return {};
}

result<bool> sandbox::step(sqlite3_stmt* query) {
  const auto code = sqlite3_step(query);
  if (code == SQLITE_ROW || code == SQLITE_DONE) return code == SQLITE_ROW;
  auto cause = failure(code).value();
  if (cause.kind == fault::invalid) {
    // SQLite's words may quote the data.
    cause.quoting = "the query failed on this data: " + cause.summary;
    cause.summary = "the query failed on this data";
  }
  return fail(std::move(cause));
}

}  // namespace eddy::sql
