#include "plugins/lib/sql/functions.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include <sqlite3.h>

namespace eddy::sql {
namespace {

/// The state of an aggregate. SQLite allocates it as zeroed memory.
struct running_sum {
  double real;
  std::int64_t integer;
  std::int64_t count;
  std::int64_t fractions;
  bool overflowed;
};

running_sum* sum_in(sqlite3_context* call) {
  auto* sum = static_cast<running_sum*>(sqlite3_aggregate_context(call, sizeof(running_sum)));
  if (sum == nullptr) sqlite3_result_error_nomem(call);
  return sum;
}

/// A `Sign` of -1 is the inverse step, which removes a value that has left the window.
template <int Sign>
void add_to_sum(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  auto* addend = arguments[0];
  const auto type = sqlite3_value_numeric_type(addend);
  auto* sum = sum_in(call);
  if (sum == nullptr || type == SQLITE_NULL) return;
  if (type != SQLITE_INTEGER && type != SQLITE_FLOAT) {
    const auto word = bytes_of(addend);
    if (word.empty()) return;
    static_cast<std::optional<std::string>*>(sqlite3_user_data(call))->emplace(word);
    return sqlite3_result_error(call, "not a number", -1);
  }
  sum->count += Sign;
  sum->real += Sign * sqlite3_value_double(addend);
  if (type == SQLITE_FLOAT) {
    sum->fractions += Sign;
  } else {
    const auto integer = sqlite3_value_int64(addend);
    sum->overflowed |= Sign > 0 ? __builtin_add_overflow(sum->integer, integer, &sum->integer)
                                : __builtin_sub_overflow(sum->integer, integer, &sum->integer);
  }
}

void finalize_sum(sqlite3_context* call) {
  const auto* sum = sum_in(call);
  if (sum == nullptr || sum->count == 0) return;
  if (sum->fractions > 0) return sqlite3_result_double(call, sum->real);
  if (sum->overflowed) return sqlite3_result_error(call, "integer overflow", -1);
  sqlite3_result_int64(call, sum->integer);
}

void finalize_total(sqlite3_context* call) {
  if (const auto* sum = sum_in(call)) sqlite3_result_double(call, sum->real);
}

void finalize_average(sqlite3_context* call) {
  const auto* sum = sum_in(call);
  if (sum == nullptr || sum->count == 0) return;
  sqlite3_result_double(call, sum->real / static_cast<double>(sum->count));
}

bool is_null_value(sqlite3_value* content) { return sqlite3_value_type(content) == SQLITE_NULL; }

std::size_t find_linearly(std::string_view text, std::string_view part) {
  if (part.empty()) return 0;
  if (part.size() > text.size()) return std::string_view::npos;
  const auto* found = ::memmem(text.data(), text.size(), part.data(), part.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

void linear_instr(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  if (is_null_value(arguments[0]) || is_null_value(arguments[1])) return;
  const bool in_bytes = sqlite3_value_type(arguments[0]) == SQLITE_BLOB &&
                        sqlite3_value_type(arguments[1]) == SQLITE_BLOB;
  const auto text = bytes_of(arguments[0]);
  const auto at = find_linearly(text, bytes_of(arguments[1]));
  if (at == std::string_view::npos) return sqlite3_result_int(call, 0);
  const auto counts = [&](unsigned char c) { return in_bytes || (c & 0xc0U) != 0x80U; };
  sqlite3_result_int64(call, 1 + std::ranges::count_if(text.substr(0, at), counts));
}

void linear_replace(sqlite3_context* call, int /*count*/, sqlite3_value** arguments) {
  if (is_null_value(arguments[0]) || is_null_value(arguments[1])) return;
  const auto old_part = bytes_of(arguments[1]);
  if (old_part.empty()) return sqlite3_result_value(call, arguments[0]);
  if (is_null_value(arguments[2])) return;
  const auto new_part = bytes_of(arguments[2]);
  // Building with `sqlite3_str` applies SQLite's limits on length and memory.
  auto* made = sqlite3_str_new(sqlite3_context_db_handle(call));
  const auto append = [made](std::string_view part) {
    if (!part.empty()) sqlite3_str_append(made, part.data(), static_cast<int>(part.size()));
  };
  for (auto rest = bytes_of(arguments[0]); sqlite3_str_errcode(made) == SQLITE_OK;) {
    const auto at = find_linearly(rest, old_part);
    append(rest.substr(0, at));
    if (at == std::string_view::npos) break;
    append(new_part);
    rest.remove_prefix(at + old_part.size());
  }
  const auto failure = sqlite3_str_errcode(made);
  const auto size = sqlite3_str_length(made);
  auto* text = sqlite3_str_finish(made);
  sqlite3_result_text(call, text != nullptr ? text : "", size, SQLITE_TRANSIENT);
  sqlite3_free(text);
  if (failure == SQLITE_NOMEM) sqlite3_result_error_nomem(call);
  if (failure == SQLITE_TOOBIG) sqlite3_result_error_toobig(call);
}

}  // namespace

std::string_view bytes_of(sqlite3_value* content) {
  const auto* data = static_cast<const char*>(sqlite3_value_blob(content));
  if (data == nullptr) return "";
  return {data, static_cast<std::size_t>(sqlite3_value_bytes(content))};
}

bool replace_functions(sqlite3* db, std::optional<std::string>& addend) {
  constexpr int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS;
  const auto aggregate = [&](const char* name, void (*finalize)(sqlite3_context*)) {
    return sqlite3_create_window_function(db, name, 1, flags, &addend, add_to_sum<1>, finalize,
                                          finalize, add_to_sum<-1>, nullptr) == SQLITE_OK;
  };
  const auto scalar = [&](const char* name, int count, auto* function) {
    return sqlite3_create_function(db, name, count, flags, nullptr, function, nullptr, nullptr) ==
           SQLITE_OK;
  };
  return aggregate("sum", finalize_sum) && aggregate("total", finalize_total) &&
         aggregate("avg", finalize_average) && scalar("instr", 2, linear_instr) &&
         scalar("replace", 3, linear_replace);
}

}  // namespace eddy::sql
