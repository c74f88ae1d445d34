#include "plugins/lib/sql/transform.hpp"

#include <set>

#include <fmt/format.h>

#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/responses/producers.hpp"

namespace eddy::sql {
namespace {

constexpr const char* message_table = "input";

std::optional<std::string> check_table_names(const transform& settings) {
  std::set<std::string> taken{message_table};
  for (const auto& [name, source] : settings.tables) {
    if (!taken.insert(ascii_lower(name)).second) return "the name " + name + " is taken";
  }
  return std::nullopt;
}

/// Returns the row and column of the first cell that equals `text`.
std::optional<std::pair<std::size_t, std::size_t>> find_cell(const table& rows,
                                                             std::string_view text) {
  std::optional<std::pair<std::size_t, std::size_t>> position;
  std::ignore = rows.each_row([&](std::size_t row, std::span<const cell> cells) {
    const auto found = std::ranges::find(cells, cell{text});
    if (!position && found != cells.end()) position.emplace(row, found - cells.begin());
    return result<void>{};
  });
  return position;
}

std::vector<std::string> names_of(std::span<const column> columns) {
  std::vector<std::string> names;
  names.reserve(columns.size());
  for (const auto& one : columns) names.push_back(one.name);
  return names;
}

void add_absent(std::vector<column>& columns, const std::vector<std::string>& names) {
  for (const auto& name : names) {
    const auto same = [&](const column& one) { return equal_ignoring_case(one.name, name); };
    if (std::ranges::none_of(columns, same)) columns.push_back({name});
  }
}

error in_table(const std::string& name, error cause) {
  if (name == message_table) return cause;
  return evaluation::with_context("table " + name, std::move(cause));
}

/// Applies the conversion that each column needs, and reloads the table if a type changes. Fails if
/// a reload is needed and `rows` is null.
result<void> convert_columns(sandbox& db, stored_table& target,
                             const std::map<column_id, column_use>& uses, const table* rows) {
  bool changed = false;
  auto id = target.id;
  for (std::size_t position = 0; position < target.columns.size(); ++position, ++id.position) {
    const auto use = uses.find(id);
    if (use == uses.end()) continue;
    auto& subject = target.columns[position];
    const auto& cells = target.cells[position];
    const auto needed = conversion_for(subject, cells, use->second);
    if (!needed) return fail(needed.error());
    db.set_order(target, position, needed->order);
    if (!needed->as_numbers && !needed->blanks_as_null) continue;
    if (rows == nullptr) {
      const auto& offending = needed->as_numbers ? cells.numerals : cells.blanks;
      return fail(not_a_number(offending.row, subject.name, offending.text));
    }
    if (needed->as_numbers) subject.type = column_type::numeric;
    subject.blanks_as_null = needed->blanks_as_null;
    changed = true;
  }
  return changed ? db.store(target, *rows) : result<void>{};
}

}  // namespace

struct transform::loaded_table {
  std::string name;
  batch messages;
  std::unique_ptr<table> rows;
};

void extra_table::describe(config::spec<extra_table>& spec) {
  spec.field("file", &extra_table::file,
             "A file that holds the table. It is read when the config loads.");
  spec.field(
      "producer", &extra_table::producer,
      "The label of the input or an earlier processor. Its output in this request is the table.");
  spec.include<table_format>();
  spec.require("", "expected either file or producer",
               [](const extra_table& t) { return t.file.empty() != t.producer.empty(); });
}

void transform::describe(config::spec<transform>& spec) {
  using self = transform;
  spec.field("query", &self::query, "One `SELECT` in SQLite's dialect.").required().not_empty();
  spec.field("args_mapping", &self::args_mapping,
             "The parameters: an array for `?`, or an object for `:name`.");
  spec.include<table_format>();
  spec.field("output_format", &self::output_format,
             "The format of the result. JSON is an array with an object for each row.")
      .options({{"json", result_format::json},
                {"csv", result_format::csv},
                {"xml", result_format::xml}});
  spec.field("tables", &self::tables, "More tables, by name.");
  spec.field("optional_columns", &self::optional_columns,
             "Columns of `input` that are null when the message has none of that name.");
  spec.field("json_columns", &self::json_columns,
             "Result columns that hold JSON text. JSON output nests their values instead of "
             "quoting them.");
  spec.field("timeout", &self::timeout,
             "The time limit for loading the tables and running the query.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.field("max_memory", &self::max_memory,
             "The most memory that SQLite may use for one message.")
      .bytes()
      .min(1U << 20U);
  spec.check("tables", [](const self& t) { return t.load_files(); });
  spec.check("query", [](const self& t) { return t.check_query(); });
}

std::optional<std::string> transform::load_files() const {
  if (auto clash = check_table_names(*this)) return clash;
  std::vector<std::string> all{message_table};
  for (const auto& [name, source] : tables) all.push_back(name);
  // The query does not always say which table a column is in.
  const auto guessed = analyse(query, all, {}, {}).value_or(analysis{});
  for (const auto& [name, columns] : guessed.needs) {
    std::ranges::copy(columns, std::back_inserter(compiled_->hints.columns));
  }

  std::vector<loaded_table> files;
  for (const auto& [name, source] : tables) {
    if (source.file.empty()) continue;
    auto text = read_file(source.file);
    if (!text) return text.error().summary;
    const auto* type = ascii_lower(source.file).ends_with(".csv") ? "text/csv" : "";
    const message content{make_payload(pipeline_policy::defaults(), std::move(*text), type), {}};
    auto one = read(name, {content}, source);
    if (!one) return one.error().reason();
    files.push_back(std::move(*one));
  }
  // This sandbox has no limits, because the files are loaded once for all requests.
  sandbox db{{}, {}};
  auto stored = load(db, files);
  if (!stored) return stored.error().reason();
  compiled_->files = std::move(*stored);
  for (auto& one : compiled_->files) one.id.database = sandbox::shared_database;
  auto image = files.empty() ? std::string{} : db.image();
  if (!image) return image.error().reason();
  compiled_->reference = std::move(*image);
  return std::nullopt;
}

std::optional<std::string> transform::check_query() const {
  if (query.find("${!") != std::string::npos) {
    return "it is not interpolated; write ? in its place, and give the value in args_mapping";
  }
  if (check_table_names(*this)) return std::nullopt;
  std::vector<std::string> open{message_table};
  for (const auto& [name, source] : tables) {
    if (source.file.empty() || !compiled_->reference) open.push_back(name);
  }
  const auto known = analyse(query, open, {}, compiled_->reference.value_or(""));
  if (!known) return known.error().summary;
  for (const auto& [name, columns] : known->needs) compiled_->read.insert(name);
  if (known->parameters > 0 && args_mapping.empty()) {
    return "it has parameters, and there is no args_mapping";
  }
  return std::nullopt;
}

result<transform::loaded_table> transform::read(const std::string& name, batch messages,
                                                const table_format& format) const {
  auto rows = read_table(messages, format, compiled_->hints);
  if (!rows) return fail(in_table(name, std::move(rows.error())));
  return loaded_table{name, std::move(messages), std::move(*rows)};
}

result<std::vector<transform::loaded_table>> transform::read_tables(const delivery& job,
                                                                    std::size_t index) const {
  std::vector<loaded_table> loaded;
  const auto keep = [&](loaded_table one) { loaded.push_back(std::move(one)); };
  result<void> checked;
  if (compiled_->read.contains(message_table)) {
    checked = read(message_table, {job.messages[index]}, *this).map(keep);
  }
  for (const auto& [name, source] : tables) {
    if (!checked || !compiled_->read.contains(name)) continue;
    checked = read(name, responses::output_of(source.producer, job), source).map(keep);
  }
  if (!checked) return fail(std::move(checked.error()));
  return loaded;
}

result<std::vector<stored_table>> transform::load(sandbox& db,
                                                  std::span<const loaded_table> loaded) const {
  std::map<std::string, std::vector<column>> schema;
  table_columns known;
  std::vector<std::string> open;
  for (const auto& [name, messages, rows] : loaded) {
    auto& columns = schema[name] = rows->columns;
    if (columns.empty() && !rows->has_rows) {
      open.push_back(name);
      continue;
    }
    if (name == message_table) add_absent(columns, optional_columns);
    known[name] = names_of(columns);
  }
  // JSON without rows names no columns, so such a table gets the columns that the query needs.
  if (!open.empty()) {
    const auto shared = compiled_->reference ? std::string_view{*compiled_->reference} : "";
    const auto found = analyse(query, open, known, shared).value_or(analysis{});
    for (const auto& [name, columns] : found.needs) add_absent(schema[name], columns);
  }
  std::vector<stored_table> stored;
  for (const auto& one : loaded) {
    stored.push_back({one.name, std::move(schema[one.name])});
    auto done = db.store(stored.back(), *one.rows);
    if (!done) return fail(in_table(one.name, std::move(done.error())));
  }
  return stored;
}

result<void> transform::resolve_types(sandbox& db, std::span<const loaded_table> loaded,
                                      std::vector<stored_table> stored,
                                      const value& arguments) const {
  std::ranges::copy(compiled_->files, std::back_inserter(stored));
  const auto uses = db.uses(query, arguments, stored, compiled_->uses);
  if (!uses) return fail(uses.error());
  for (std::size_t i = 0; i < stored.size(); ++i) {
    // All requests share a file's table, so it cannot be reloaded with other types.
    auto settled = convert_columns(db, stored[i], uses->columns,
                                   i < loaded.size() ? loaded[i].rows.get() : nullptr);
    if (!settled) return fail(in_table(stored[i].name, std::move(settled.error())));
  }
  return db.check_results(query, arguments, *uses);
}

error transform::explain(error cause, const sandbox& db, std::span<const loaded_table> loaded) {
  if (const auto& word = db.non_numeric_addend()) {
    for (const auto& [name, messages, rows] : loaded) {
      if (const auto found = find_cell(*rows, *word)) {
        return in_table(name, not_a_number(found->first, rows->columns[found->second].name, *word));
      }
    }
    return {fault::invalid, "the query adds up text that is not a number"};
  }
  if (missing_column(cause.summary) && !loaded.empty() && loaded.front().name == message_table) {
    const auto names = fmt::to_string(fmt::join(names_of(loaded.front().rows->columns), ", "));
    cause.sensitive =
        fmt::format("{}; the data has {:.300}", cause.summary, names.empty() ? "none" : names);
  }
  return cause;
}

result<std::shared_ptr<const payload>> transform::run(const delivery& job,
                                                      std::size_t index) const {
  const auto& origin = *job.origin;
  const auto max_bytes = origin.policy->limits.max_body_bytes;
  sandbox_limits limits{max_memory, max_bytes, from_now(timeout),
                        [&] { return origin.caller_waits() && origin.abandoned(); }};
  if (limits.abandoned()) return fail(fault::timeout, "the caller no longer waits");
  const auto arguments =
      args_mapping.empty() ? value{value::array{}} : args_mapping.query(job.messages, index);
  if (!arguments) return fail(arguments.error());
  std::shared_ptr<const fair_budget::reservation> rows_memory;
  const auto loaded = [&] {
    value_meter meter{job.messages[index].meta};
    auto all = meter.watch([&] { return read_tables(job, index); });
    rows_memory = meter.remainder();
    return all;
  }();
  if (!loaded) return fail(loaded.error());

  sandbox db{std::move(limits), compiled_->reference.value()};
  auto text =
      load(db, *loaded)
          .and_then([&](std::vector<stored_table> stored) {
            return resolve_types(db, *loaded, std::move(stored), *arguments);
          })
          .and_then([&] { return db.prepare(query); })
          .and_then([&](const statement& prepared) {
            return db.bind(prepared.get(), *arguments).and_then([&] {
              return write_result(db, prepared.get(), output_format, json_columns, max_bytes);
            });
          });
  if (!text) return fail(explain(std::move(text.error()), db, *loaded));
  return make_payload(origin, std::move(*text), content_type_of(output_format));
}

}  // namespace eddy::sql
