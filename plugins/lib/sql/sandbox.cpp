#include "plugins/lib/sql/sandbox.hpp"

#include <array>
#include <climits>

#include <fmt/core.h>
#include <sqlite3.h>

#include "core/base/text.hpp"
#include "plugins/lib/sql/functions.hpp"
#include "plugins/lib/sql/json_table.hpp"

namespace eddy::sql {
namespace {

int bind_cell(sqlite3_stmt* to, int index, const cell& content, sqlite3_destructor_type lifetime) {
  if (const auto* text = std::get_if<std::string_view>(&content)) {
    return sqlite3_bind_text64(to, index, text->empty() ? "" : text->data(), text->size(), lifetime,
                               SQLITE_UTF8);
  }
  if (const auto* integer = std::get_if<std::int64_t>(&content)) {
    return sqlite3_bind_int64(to, index, *integer);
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

std::string collation_of(std::string_view table_name, std::size_t position) {
  return fmt::format("{}{}_{:x}", numeral_collation, position,
                     std::hash<std::string_view>{}(table_name));
}

bool is_blank_text(const cell& content) {
  const auto* text = std::get_if<std::string_view>(&content);
  return text != nullptr && trim(*text).empty();
}

int collate_numerals(void* order, int a_size, const void* a, int b_size, const void* b) {
  return compare_numerals({static_cast<const char*>(a), static_cast<std::size_t>(a_size)},
                          {static_cast<const char*>(b), static_cast<std::size_t>(b_size)},
                          *static_cast<const numeral_order*>(order));
}

bool may_use_json(std::string_view query) {
  return ascii_lower(query).find("json_") != std::string::npos;
}

/// Returns all that a query's uses depend on, besides its text.
std::string shape_of(std::span<const stored_table> tables, int parameters,
                     const program_inputs& inputs) {
  std::string shape;
  for (int index = 1; index <= parameters; ++index) {
    shape += inputs.parameter_is_number(index)    ? 'n'
             : inputs.parameter_is_numeral(index) ? 'd'
                                                  : 't';
  }
  for (const auto& one : tables) {
    shape.append("\n").append(sql_quoted(one.name)).append(std::to_string(one.id.root_page));
    for (auto id = one.id; const auto& own : one.columns) {
      shape.append(sql_quoted(own.name)).append(std::to_string(static_cast<int>(own.type)));
      shape += inputs.holds_numbers(id) ? 'n' : 't';
      ++id.position;
    }
  }
  return shape;
}

}  // namespace

void sqlite_closer::operator()(sqlite3* db) const { sqlite3_close_v2(db); }
void sqlite_closer::operator()(sqlite3_stmt* prepared) const { sqlite3_finalize(prepared); }

const char* declared_type(column_type type) {
  constexpr std::array names{"",        "INTEGER",   "REAL", "TEXT",
                             "BOOLEAN", "JSON_TEXT", "TEXT", "NUMERIC"};
  return names.at(static_cast<std::size_t>(type));
}

sandbox::sandbox(sandbox_limits limits, std::string_view shared)
    : limits_{std::move(limits)}, memory_limit_{limits_.memory} {
  sqlite3* db = nullptr;
  const auto opened =
      sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, nullptr);
  db_.reset(db);
  sqlite3_collation_needed(db, this, add_collation);
  bool ready = opened == SQLITE_OK && replace_functions(db, non_numeric_addend_) &&
               execute("PRAGMA journal_mode = OFF; PRAGMA temp_store = MEMORY");
  if (ready && !shared.empty()) {
    auto* pages = reinterpret_cast<unsigned char*>(const_cast<char*>(shared.data()));
    ready = execute("ATTACH ':memory:' AS reference") &&
            sqlite3_deserialize(db, "reference", pages, std::ssize(shared), std::ssize(shared),
                                SQLITE_DESERIALIZE_READONLY) == SQLITE_OK;
  }
  if (!ready) throw std::runtime_error{fmt::format("cannot start SQLite: {}", sqlite3_errmsg(db))};

  // Without this, SQLite reads a misspelt "column" as a string literal.
  sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
  sqlite3_limit(db, SQLITE_LIMIT_ATTACHED, 0);
  // LIKE cannot be interrupted, and its time grows with the pattern's length.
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

void sandbox::add_collation(void* self, sqlite3* db, int /*encoding*/, const char* name) {
  if (!std::string_view{name}.starts_with(numeral_collation)) return;
  sqlite3_create_collation(db, name, SQLITE_UTF8, &static_cast<sandbox*>(self)->orders_[name],
                           collate_numerals);
}

void sandbox::set_order(const stored_table& owner, std::size_t position, numeral_order order) {
  orders_[collation_of(owner.name, position)] = order;
}

tl::unexpected<error> sandbox::failure(int code) const {
  // A limit reached while loading is the message's fault. A query can reach one by itself.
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

result<statement> sandbox::prepare_trusted(const std::string& sql) {
  sqlite3_stmt* raw = nullptr;
  const auto code = sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &raw, nullptr);
  if (code != SQLITE_OK) return failure(code);
  return statement{raw};
}

result<void> sandbox::create(const std::string& name, std::span<const column> columns) {
  read_only_ = false;
  sqlite3_limit(db_.get(), SQLITE_LIMIT_LENGTH, INT_MAX);
  std::string list;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (i > 0) list += ", ";
    list += sql_quoted(columns[i].name) + ' ' + declared_type(columns[i].type);
    if (columns[i].type == column_type::numerals) list += " COLLATE " + collation_of(name, i);
  }
  // A table must have a column.
  return execute(fmt::format("DROP TABLE IF EXISTS main.{0}; CREATE TABLE {0} ({1})",
                             sql_quoted(name), list.empty() ? "_" : list));
}

result<void> sandbox::store(stored_table& target, const table& rows) {
  if (auto made = create(target.name, target.columns); !made) return made;
  const auto newest =
      prepare_trusted("SELECT rootpage FROM main.sqlite_master ORDER BY rowid DESC");
  if (!newest) return fail(newest.error());
  if (const auto code = sqlite3_step(newest->get()); code != SQLITE_ROW) return failure(code);
  target.id = {.root_page = sqlite3_column_int(newest->get(), 0)};
  sqlite3_reset(newest->get());
  target.cells.assign(target.columns.size(), {});
  return fill(target, rows);
}

result<void> sandbox::fill(stored_table& target, const table& rows) {
  if (!rows.has_rows) return {};
  std::string names;
  std::string placeholders;
  for (const auto& one : rows.columns) {
    names += (names.empty() ? "" : ",") + sql_quoted(one.name);
    placeholders += placeholders.empty() ? "?" : ",?";
  }
  const auto sql = fmt::format(
      "INSERT INTO {} {}", sql_quoted(target.name),
      names.empty() ? "DEFAULT VALUES" : "(" + names + ") VALUES (" + placeholders + ")");
  const auto prepared = prepare_trusted(sql);
  if (!prepared) return fail(prepared.error());
  auto* insert = prepared->get();

  const auto add = [&](std::size_t row, std::span<const cell> cells) -> result<void> {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const auto content =
          target.columns[i].blanks_as_null && is_blank_text(cells[i]) ? cell{} : cells[i];
      target.cells[i].add(row, content);
      const auto bound = bind_cell(insert, static_cast<int>(i) + 1, content, SQLITE_STATIC);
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
  // The first use of these functions changes the schema, which the authorizer would deny the query.
  if (!read_only_ && may_use_json(query)) {
    if (auto known = prepare_trusted("SELECT 1 FROM json_each(0), json_tree(0)"); !known) {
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

result<std::vector<instruction>> sandbox::program_of(const std::string& sql) {
  const auto listing = prepare_trusted("EXPLAIN " + sql);
  if (!listing) return fail(listing.error());
  std::vector<instruction> program;
  for (auto* row = listing->get();;) {
    const auto more = step(row);
    if (!more) return fail(more.error());
    if (!*more) break;
    const auto text = [row](int i) { return std::string{bytes_of(sqlite3_column_value(row, i))}; };
    const auto number = [row](int i) { return sqlite3_column_int(row, i); };
    program.push_back({text(1), number(2), number(3), number(4), text(5), number(6)});
  }
  return program;
}

result<query_uses> sandbox::uses(const std::string& query, const value& arguments,
                                 std::span<const stored_table> tables, last_uses& memo) {
  const auto prepared = prepare(query);
  if (!prepared) return fail(prepared.error());
  if (sqlite3_stmt_isexplain(prepared->get()) != 0) return {};
  if (auto bound = bind(prepared->get(), arguments); !bound) return fail(std::move(bound.error()));
  const auto owner_of = [&](column_id id) -> const stored_table* {
    const auto position = std::exchange(id.position, 0);
    const auto owner = std::ranges::find(tables, id, &stored_table::id);
    return owner != tables.end() && position < std::ssize(owner->cells) ? &*owner : nullptr;
  };
  program_inputs inputs;
  inputs.holds_numbers = [&](column_id id) {
    const auto* owner = owner_of(id);
    if (owner == nullptr) return false;
    const auto& cells = owner->cells[static_cast<std::size_t>(id.position)];
    return cells.mostly_numbers() && !cells.codes;
  };
  inputs.parameter_is_number = [&](int index) {
    const auto* argument = argument_for(prepared->get(), index, arguments);
    return argument != nullptr && argument->is_number();
  };
  inputs.parameter_is_numeral = [&](int index) {
    const auto* argument = argument_for(prepared->get(), index, arguments);
    return argument != nullptr && argument->is_text() && converts_in_sqlite(argument->text());
  };
  inputs.names = [&](column_id id) -> std::pair<std::string, std::string> {
    const auto* owner = owner_of(id);
    if (owner == nullptr) return {};
    return {owner->name, owner->columns[static_cast<std::size_t>(id.position)].name};
  };
  auto shape = shape_of(tables, sqlite3_bind_parameter_count(prepared->get()), inputs);
  auto found = memo.find(shape);
  if (!found) {
    auto traced = trace_uses(sqlite3_sql(prepared->get()), std::move(inputs));
    if (!traced) return traced;
    memo.keep(std::move(shape), found.emplace(std::move(*traced)));
  }
  for (const auto& [id, use] : found->columns) {
    if (id.database != column_id::parameters) continue;
    const auto text = trim(argument_for(prepared->get(), id.position, arguments)->text());
    if (auto checked = resolve_parameter(id.position, text, use); !checked)
      return fail(std::move(checked.error()));
  }
  return std::move(*found);
}

result<query_uses> sandbox::trace_uses(const std::string& query, program_inputs inputs) {
  const auto program = program_of(query);
  if (!program) return fail(program.error());
  if (std::ranges::count(*program, "VOpen", &instruction::opcode) > 0 && may_use_json(query)) {
    const auto sample = program_of("SELECT 1 FROM json_tree(0)");
    if (!sample) return fail(sample.error());
    for (const auto& one : *sample) {
      if (one.opcode == "VOpen") inputs.json_tree = one.p4;
    }
  }
  return column_uses(*program, inputs);
}

result<void> sandbox::check_results(const std::string& query, const value& arguments,
                                    const query_uses& found) {
  for (const auto& [address, subject] : found.results) {
    // A sum checks its own values.
    if (subject.use == column_use{.summed = subject.use.summed}) continue;
    const auto original = prepare(query);
    if (!original) return fail(original.error());
    cell_stats cells;
    for (const auto& source : subject.sources) {
      auto counted = prepare_trusted(source.select()).and_then([&](const statement& listing) {
        return bind(original->get(), arguments, listing.get()).and_then([&] {
          return count_values(listing.get(), cells);
        });
      });
      // The list may include a row, such as one of broken JSON, that the query leaves out.
      if (!counted && counted.error().kind != fault::invalid) return counted;
    }
    if (auto checked = check_result(subject, cells); !checked) return checked;
  }
  return {};
}

result<void> sandbox::count_values(sqlite3_stmt* listing, cell_stats& cells) {
  auto more = step(listing);
  for (; more && *more; more = step(listing)) {
    auto* content = sqlite3_column_value(listing, 0);
    const auto type = sqlite3_value_type(content);
    if (type == SQLITE_TEXT) cells.add(0, bytes_of(content));
    if (type == SQLITE_INTEGER || type == SQLITE_FLOAT) ++cells.numbers;
  }
  return more.map([](bool /*more*/) {});
}

result<void> sandbox::resolve_parameter(int index, std::string_view text, const column_use& use) {
  if (!text.empty() && !converts_in_sqlite(text) && (use.computed || use.bounded_by_number)) {
    return fail(fault::invalid, fmt::format("parameter {} of the query is not a number", index));
  }
  if (use.untyped && (use.bounded_by_number || use.equated_to_number)) {
    if (const auto read = read_number(text, '.')) numeric_parameters_[index] = read.number;
  }
  return {};
}

result<void> sandbox::bind(sqlite3_stmt* query, const value& arguments, sqlite3_stmt* target) {
  const auto count = sqlite3_bind_parameter_count(query);
  if (!arguments.is_object() && (!arguments.is_array() || std::ssize(arguments.items()) != count)) {
    return fail(fault::processing,
                fmt::format("args_mapping must give an array of {}, or an object", count));
  }
  for (int index = 1; index <= sqlite3_bind_parameter_count(target); ++index) {
    const auto* argument = argument_for(query, index, arguments);
    if (argument == nullptr) {
      return fail(fault::processing, fmt::format("args_mapping gives no parameter {}", index));
    }
    std::string storage;
    const auto number = numeric_parameters_.find(index);
    const auto content =
        number != numeric_parameters_.end() ? number->second : cell_for(*argument, storage);
    const auto bound = bind_cell(target, index, content, SQLITE_TRANSIENT);
    if (bound != SQLITE_OK) return failure(bound);
  }
  return {};
}

result<bool> sandbox::step(sqlite3_stmt* query) {
  const auto code = sqlite3_step(query);
  if (code == SQLITE_ROW || code == SQLITE_DONE) return code == SQLITE_ROW;
  auto cause = failure(code).value();
  if (cause.kind == fault::invalid) {
    // SQLite's message may quote the data.
    cause.sensitive = "the query failed on this data: " + cause.summary;
    cause.summary = "the query failed on this data";
  }
  return fail(std::move(cause));
}

}  // namespace eddy::sql
