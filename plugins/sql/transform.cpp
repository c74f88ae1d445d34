#include "plugins/sql/transform.hpp"

#include <set>

#include <fmt/format.h>

#include "core/read_file.hpp"
#include "core/text.hpp"
#include "plugins/responses/producers.hpp"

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

/// The row and column of the first cell that is this text.
std::optional<std::pair<std::size_t, std::size_t>> find_cell(const table& rows,
                                                             std::string_view text) {
  std::optional<std::pair<std::size_t, std::size_t>> place;
  std::ignore = rows.each_row([&](std::size_t row, std::span<const cell> cells) {
    const auto found = std::ranges::find(cells, cell{text});
    if (!place && found != cells.end()) place.emplace(row, found - cells.begin());
    return result<void>{};
  });
  return place;
}

std::string shortened(std::string_view text) {
  constexpr std::size_t longest = 200;
  return text.size() > longest ? std::string{text.substr(0, longest)} + "..." : std::string{text};
}

}  // namespace

struct transform::loaded_table {
  std::string name;
  batch messages;
  std::unique_ptr<table> rows;

  /// What stands before a row's number in a message.
  std::string prefix() const { return name == message_table ? "" : "table " + name + ": "; }
};

void extra_table::describe(config::spec<extra_table>& spec) {
  spec.field("file", &extra_table::file, "A file, which is read with the config.");
  spec.field("producer", &extra_table::producer,
             "The label of an earlier processor, for its output in this request.");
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
  spec.field("output_format", &self::output_format, "JSON is an array with an object for each row.")
      .options({{"json", result_format::json},
                {"csv", result_format::csv},
                {"xml", result_format::xml}});
  spec.field("tables", &self::tables, "More tables, by name.");
  spec.field("optional_columns", &self::optional_columns,
             "Columns of `input` that are null when the message has none of that name.");
  spec.field("json_columns", &self::json_columns,
             "Columns of the result whose text is JSON, to nest in JSON output.");
  spec.field("timeout", &self::timeout, "For loading the tables and running the query.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.field("max_memory", &self::max_memory, "What SQLite may use for one message.")
      .bytes()
      .min(1U << 20U);
  spec.check("tables", [](const self& t) { return t.load_files(); });
  spec.check("query", [](const self& t) { return t.check_query(); });
}

bounds transform::bounds_within(const limits& general) const {
  return {.memory = max_memory, .length = general.max_body_bytes, .deadline = from_now(timeout)};
}

std::optional<std::string> transform::load_files() const {
  if (auto clash = check_table_names(*this)) return clash;
  // The bounds are for requests, which share these tables.
  sandbox db{{.memory = SIZE_MAX}, {}};
  bool any = false;
  for (const auto& [name, source] : tables) {
    if (source.file.empty()) continue;
    auto text = read_file(source.file);
    if (!text) return text.error().summary;
    const auto* type = ascii_lower(source.file).ends_with(".csv") ? "text/csv" : "";
    loaded_table one{name, {message{make_payload(policy::defaults(), std::move(*text), type), {}}}};
    if (const auto done = load(db, one, source); !done) {
      return source.file + ": " + done.error().reason();
    }
    any = true;
  }
  auto image = any ? db.image() : std::string{};
  if (!image) return image.error().summary;
  compiled_->reference = std::move(*image);
  return std::nullopt;
}

std::optional<std::string> transform::check_query() const {
  if (query.find("${!") != std::string::npos) {
    return "it is not interpolated; write ? in its place, and give the value in args_mapping";
  }
  if (!compiled_->reference) return std::nullopt;
  std::vector<std::string> open_tables{message_table};
  for (const auto& [name, source] : tables) {
    if (source.file.empty()) open_tables.push_back(name);
  }
  auto known =
      analyse(query, open_tables, {.memory = SIZE_MAX, .length = SIZE_MAX}, *compiled_->reference);
  if (!known) return known.error().summary;
  compiled_->known = std::move(*known);
  if (compiled_->known.parameters > 0 && args_mapping.empty()) {
    return "it has parameters, and there is no args_mapping";
  }
  return std::nullopt;
}

result<void> transform::load(sandbox& db, loaded_table& into, const table_format& format) const {
  demands asked{query};
  const auto& needs = compiled_->known.needs;
  if (const auto found = needs.find(into.name); found != needs.end()) asked.columns = found->second;
  auto rows = read_table(into.messages, format, asked);
  if (!rows) return fail(std::move(rows.error()));
  into.rows = std::move(*rows);

  auto columns = into.rows->columns;
  const auto add_absent = [&](const std::vector<std::string>& names) {
    for (const auto& name : names) {
      const auto same = [&](const column& one) { return equal_ignoring_case(one.name, name); };
      if (std::ranges::none_of(columns, same)) columns.push_back({name});
    }
  };
  // No rows of JSON say nothing of their columns.
  if (columns.empty() && !into.rows->has_rows) add_absent(asked.columns);
  if (into.name == message_table) add_absent(optional_columns);
  return db.create(into.name, columns).and_then([&] { return db.fill(into.name, *into.rows); });
}

error transform::explain(error cause, const sandbox& db, std::span<const loaded_table> loaded) {
  if (const auto& word = db.bad_addend()) {
    std::string place;
    for (const auto& one : loaded) {
      const auto found = place.empty() ? find_cell(*one.rows, *word) : std::nullopt;
      if (!found) continue;
      place = fmt::format("{}row {}, column {}: ", one.prefix(), found->first,
                          shortened(one.rows->columns[found->second].name));
    }
    return {fault::invalid, "the query adds up text that is not a number",
            fmt::format("{}\"{}\" is not a number", place, shortened(*word))};
  }
  if (missing_column(cause.summary) && !loaded.empty() && loaded.front().name == message_table) {
    std::string names;
    for (const auto& one : loaded.front().rows->columns) {
      names += (names.empty() ? "" : ", ") + one.name;
    }
    cause.quoting = cause.summary + "; the data has " + (names.empty() ? "none" : shortened(names));
  }
  return cause;
}

result<std::shared_ptr<const payload>> transform::run(const delivery& job,
                                                      std::size_t index) const {
  const auto& rules = *job.origin->rules;
  const auto& needs = compiled_->known.needs;
  auto arguments =
      args_mapping.empty() ? value{value::array{}} : args_mapping.query(job.messages, index);
  if (!arguments) return fail(std::move(arguments.error()));

  auto limits = bounds_within(rules.limits);
  limits.abandoned = [&] { return job.origin->caller_waits() && job.origin->abandoned(); };
  if (limits.abandoned()) return fail(fault::timeout, "the caller no longer waits");
  sandbox db{std::move(limits), *compiled_->reference};

  std::vector<loaded_table> loaded;
  const auto add = [&](const std::string& name, batch messages, const table_format& format) {
    auto& one = loaded.emplace_back(loaded_table{name, std::move(messages)});
    return load(db, one, format).map_error([&](error cause) {
      cause.summary.insert(0, one.prefix());
      if (!cause.quoting.empty()) cause.quoting.insert(0, one.prefix());
      return cause;
    });
  };
  result<void> ready;
  if (needs.contains(message_table)) ready = add(message_table, {job.messages[index]}, *this);
  for (const auto& [name, source] : tables) {
    if (!ready || !needs.contains(name)) continue;
    ready = add(name, responses::output_of(source.producer, job), source);
  }
  if (!ready) return fail(std::move(ready.error()));

  auto text = db.prepare(query).and_then([&](const statement& prepared) {
    return db.bind(prepared.get(), *arguments).and_then([&] {
      return write_result(db, prepared.get(), output_format, json_columns,
                          rules.limits.max_body_bytes);
    });
  });
  if (!text) return fail(explain(std::move(text.error()), db, loaded));
  return make_payload(rules, std::move(*text), content_type_of(output_format));
}

}  // namespace eddy::sql
