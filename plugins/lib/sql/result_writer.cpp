#include "plugins/lib/sql/result_writer.hpp"

#include <cmath>

#include <fmt/format.h>
#include <sqlite3.h>

#include "core/encoding/base64.hpp"
#include "core/value/json.hpp"
#include "formats/csv.hpp"
#include "formats/xml.hpp"
#include "plugins/lib/sql/column_names.hpp"
#include "plugins/lib/sql/functions.hpp"

namespace eddy::sql {
namespace {

/// A result cell as text, in a form that every output format can write.
struct printed_cell {
  enum class kind : std::uint8_t { null, literal, text, json };

  kind form = kind::null;
  std::string_view text;
};

class json_rows {
 public:
  explicit json_rows(const std::vector<std::string>& names) {
    for (const auto& name : names)
      keys_.push_back((keys_.empty() ? "{" : ",") + json::write(name) + ':');
  }

  void add(std::size_t column, printed_cell content) {
    if (column == 0 && out_.size() > 1) out_ += ',';
    out_ += keys_[column];
    if (content.form == printed_cell::kind::null) {
      out_ += "null";
    } else if (content.form == printed_cell::kind::literal) {
      out_ += content.text;
    } else if (content.form == printed_cell::kind::json) {
      out_ += json::write(json::parse(content.text, json::depth_ceiling).value_or(content.text));
    } else if (std::ranges::all_of(content.text, needs_no_escape)) {
      out_.append(1, '"').append(content.text).append(1, '"');
    } else {
      out_ += json::write(content.text);
    }
  }
  void end_row() { out_ += '}'; }
  std::size_t size() const { return out_.size(); }
  std::string finish() { return std::move(out_ += ']'); }

 private:
  static bool needs_no_escape(char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; }

  std::vector<std::string> keys_;
  std::string out_ = "[";
};

class csv_rows : public csv::writer {
 public:
  explicit csv_rows(const std::vector<std::string>& names) {
    for (const auto& name : names) text(name);
    end_row();
  }

  void add(std::size_t /*column*/, printed_cell content) {
    if (content.form == printed_cell::kind::literal) return field(content.text);
    text(content.text);
  }
};

class xml_rows {
 public:
  explicit xml_rows(const std::vector<std::string>& names) {
    for (const auto& name : names) tags_.push_back(xml::element_name(name));
  }

  void add(std::size_t column, printed_cell content) {
    if (column == 0) out_ += "<row>";
    out_.append("<").append(tags_[column]);
    if (content.form == printed_cell::kind::null) {
      out_ += "/>";
    } else {
      out_.append(">").append(xml::escape(content.text));
      out_.append("</").append(tags_[column]).append(">");
    }
  }
  void end_row() { out_ += "</row>"; }
  std::size_t size() const { return out_.size(); }
  std::string finish() { return std::move(out_ += "</rows>"); }

 private:
  std::vector<std::string> tags_;
  std::string out_ = std::string{xml::declaration} + "<rows>";
};

/// Returns nothing for an infinite number, which no format can hold. `storage` may own the text.
std::optional<printed_cell> print_cell(sqlite3_value* content, column_type type,
                                       std::string& storage) {
  using kind = printed_cell::kind;
  storage.clear();
  switch (sqlite3_value_type(content)) {
    case SQLITE_INTEGER: {
      const auto integer = sqlite3_value_int64(content);
      if (type == column_type::boolean && (integer == 0 || integer == 1)) {
        return printed_cell{kind::literal, integer == 1 ? "true" : "false"};
      }
      const fmt::format_int digits{integer};
      return printed_cell{kind::literal, storage.assign(digits.data(), digits.size())};
    }
    case SQLITE_FLOAT:
      if (!std::isfinite(sqlite3_value_double(content))) return std::nullopt;
      fmt::format_to(std::back_inserter(storage), "{}", sqlite3_value_double(content));
      return printed_cell{kind::literal, storage};
    case SQLITE_TEXT:
      return printed_cell{type == column_type::json ? kind::json : kind::text, bytes_of(content)};
    case SQLITE_BLOB:
      return printed_cell{kind::text, storage = base64_encode(bytes_of(content))};
    default:
      return printed_cell{};
  }
}

template <class Rows>
result<std::string> write_rows(sandbox& db, sqlite3_stmt* query, Rows out,
                               std::span<const column_type> types, std::size_t max_bytes) {
  std::string storage;
  for (std::size_t row = 1;; ++row) {
    const auto more = db.step(query);
    if (!more) return fail(more.error());
    if (!*more) return out.finish();
    for (std::size_t i = 0; i < types.size(); ++i) {
      const auto printed =
          print_cell(sqlite3_column_value(query, static_cast<int>(i)), types[i], storage);
      if (!printed) {
        return fail(fault::invalid,
                    fmt::format("row {} of the result has an infinite number", row));
      }
      out.add(i, *printed);
      if (out.size() > max_bytes) {
        return fail(fault::processing, "the result is larger than limits.max_body_bytes");
      }
    }
    if (sqlite3_errcode(sqlite3_db_handle(query)) == SQLITE_NOMEM) {
      return fail(fault::processing, "the result needs more than max_memory");
    }
    out.end_row();
  }
}

}  // namespace

const char* content_type_of(result_format format) {
  if (format == result_format::csv) return "text/csv; charset=utf-8";
  return format == result_format::xml ? "application/xml" : "application/json";
}

result<std::string> write_result(sandbox& db, sqlite3_stmt* query, result_format format,
                                 std::span<const std::string> json_columns, std::size_t max_bytes) {
  std::vector<std::string> names;
  std::vector<column_type> types;
  for (int i = 0; i < sqlite3_column_count(query); ++i) {
    const auto* name = sqlite3_column_name(query, i);
    if (name == nullptr) throw std::bad_alloc{};
    names.emplace_back(name);
    const auto* declared = sqlite3_column_decltype(query, i);
    auto& type = types.emplace_back(column_type::mixed);
    for (const auto special : {column_type::boolean, column_type::json}) {
      if (declared != nullptr && std::string_view{declared} == declared_type(special))
        type = special;
    }
    if (std::ranges::find(json_columns, name) != json_columns.end()) type = column_type::json;
  }
  make_distinct(names);
  if (format == result_format::csv) return write_rows(db, query, csv_rows{names}, types, max_bytes);
  if (format == result_format::xml) return write_rows(db, query, xml_rows{names}, types, max_bytes);
  return write_rows(db, query, json_rows{names}, types, max_bytes);
}

}  // namespace eddy::sql
