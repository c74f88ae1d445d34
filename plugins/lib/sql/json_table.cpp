#include "plugins/lib/sql/json_table.hpp"

#include <unordered_map>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "plugins/lib/sql/column_names.hpp"
#include "plugins/lib/sql/numbers.hpp"

namespace eddy::sql {
namespace {

/// Finds the one type that a column's values have, if there is one.
class type_inference {
 public:
  void add(const value& content) {
    if (content.is_null()) return;
    const auto next = type_of(content);
    exceeds_double_ |= next == column_type::integer && !fits_double(content.as_integer());
    if (next == column_type::text && !has_numeral_) {
      has_numeral_ = content.is_number() || converts_in_sqlite(trim(content.text()));
    }
    if (!type_ || type_ == next) {
      type_ = next;
    } else {
      type_ = is_numeric(*type_) && is_numeric(next) ? column_type::real : column_type::mixed;
    }
  }

  column_type type() const {
    if (type_ == column_type::real && exceeds_double_) return column_type::mixed;
    if (type_ == column_type::text && has_numeral_) return column_type::numerals;
    return type_.value_or(column_type::mixed);
  }

 private:
  static bool is_numeric(column_type type) {
    return type == column_type::integer || type == column_type::real;
  }

  static column_type type_of(const value& content) {
    if (content.is_bool()) return column_type::boolean;
    if (content.is_array() || content.is_object()) return column_type::json;
    std::string unused;
    const auto held = cell_for(content, unused);
    if (std::holds_alternative<std::int64_t>(held)) return column_type::integer;
    return std::holds_alternative<double>(held) ? column_type::real : column_type::text;
  }

  std::optional<column_type> type_;
  bool exceeds_double_ = false;
  bool has_numeral_ = false;
};

class json_table final : public table {
 public:
  explicit json_table(metered_vector<json_row> rows) : rows_{std::move(rows)} {}

  result<void> infer_columns(const query_hints& hints) {
    has_rows = !rows_.empty();
    const bool objects = has_rows && rows_.front().content.is_object();
    if (has_rows && !objects) add_column("value");
    for (const auto& row : rows_) {
      if (row.content.is_object() != objects) {
        return refuse(row, objects ? "is not an object, as the first is"
                                   : "is an object, and the first is not");
      }
      if (!objects) found_.front().types.add(row.content);
      for (const auto& member : row.content.members()) {
        auto& position = found_[position_of(member.key())];
        if (found_.size() > max_columns) return refuse(row, "takes the table over 2000 columns");
        if (std::exchange(position.last_row, &row) == &row) {
          return refuse(row, "has two keys that differ only in letter case");
        }
        position.types.add(member.content);
      }
    }
    make_distinct(names_);
    match_query_spelling(names_, hints.columns);
    for (std::size_t i = 0; i < names_.size(); ++i) {
      columns.push_back({names_[i], found_[i].types.type()});
    }
    return {};
  }

  result<void> each_row(const visitor& visit) const override {
    std::vector<cell> cells(names_.size());
    std::vector<std::string> storage(names_.size());
    for (const auto& [number, content] : rows_) {
      std::ranges::fill(cells, cell{});
      if (!content.is_object()) cells.front() = cell_for(content, storage.front());
      for (const auto& member : content.members()) {
        const auto position = by_key_.at(member.key());
        cells[position] = cell_for(member.content, storage[position]);
      }
      if (auto taken = visit(number, cells); !taken) return taken;
    }
    return {};
  }

 private:
  struct column_info {
    type_inference types;
    const json_row* last_row = nullptr;
  };

  static tl::unexpected<error> refuse(const json_row& row, std::string_view why) {
    return fail(fault::invalid, fmt::format("row {} {}", row.number, why));
  }

  void add_column(std::string_view name) {
    names_.emplace_back(name);
    found_.emplace_back();
  }

  std::size_t position_of(std::string_view key) {
    if (const auto known = by_key_.find(key); known != by_key_.end()) return known->second;
    // SQLite's names end at a NUL.
    const auto name = key.substr(0, key.find('\0'));
    const auto [entry, fresh] = by_lower_case_.emplace(ascii_lower(name), names_.size());
    if (fresh) add_column(name);
    return by_key_[key] = entry->second;
  }

  metered_vector<json_row> rows_;
  std::vector<std::string> names_;
  std::vector<column_info> found_;
  std::unordered_map<std::string_view, std::size_t> by_key_;
  std::unordered_map<std::string, std::size_t> by_lower_case_;
};

}  // namespace

cell cell_for(const value& content, std::string& storage) {
  if (content.is_null()) return {};
  if (content.is_text()) return content.text();
  if (content.is_bool()) return std::int64_t{content.as_bool() ? 1 : 0};
  if (content.type() == value::kind::integer) return content.as_integer();
  if (content.type() != value::kind::unsigned_integer && !content.is_long_integer()) {
    if (const auto real = content.to_double()) return *real;
  }
  return std::string_view{storage = to_text(content)};
}

result<std::unique_ptr<table>> read_json_table(metered_vector<json_row> rows,
                                               const query_hints& hints) {
  auto made = std::make_unique<json_table>(std::move(rows));
  if (auto checked = made->infer_columns(hints); !checked) return fail(std::move(checked.error()));
  return made;
}

}  // namespace eddy::sql
