#include "plugins/lib/database/values.hpp"

#include <chrono>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/message/exchange.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/sql/column_names.hpp"

namespace eddy::database {
namespace {

/// Removes `separator` and two digits. Returns nothing, and removes nothing, if they are not there.
std::optional<int> take_two_digits(std::string_view& text, std::string_view separators) {
  if (text.size() < 3 || separators.find(text[0]) == std::string_view::npos) return std::nullopt;
  if (!is_digit(text[1]) || !is_digit(text[2])) return std::nullopt;
  return number_from<int>(take_front(text, 3).substr(1));
}

std::uint32_t take_nanoseconds(std::string_view& text) {
  if (!text.starts_with('.')) return 0;
  text.remove_prefix(1);
  std::uint32_t nanoseconds = 0;
  for (std::uint32_t unit = 100'000'000; !text.empty() && is_digit(text[0]); unit /= 10) {
    nanoseconds += unit * static_cast<std::uint32_t>(take_front(text, 1)[0] - '0');
  }
  return nanoseconds;
}

int take_offset_seconds(std::string_view& text) {
  if (text == "Z") text.remove_prefix(1);
  const int sign = text.starts_with('-') ? -1 : 1;
  const auto hours = take_two_digits(text, "+-");
  if (!hours) return 0;
  const int minutes = take_two_digits(text, ":").value_or(0);
  return sign * (*hours * 3600 + minutes * 60 + take_two_digits(text, ":").value_or(0));
}

std::optional<timestamp> read_timestamp(std::string_view text) {
  namespace chrono = std::chrono;
  const auto year = number_from<std::uint16_t>(take_front(text, 4));
  const auto month = take_two_digits(text, "-");
  const auto day = take_two_digits(text, "-");
  const auto hour = take_two_digits(text, " T");
  const auto minute = take_two_digits(text, ":");
  const auto second = take_two_digits(text, ":");
  const auto nanoseconds = take_nanoseconds(text);
  const int offset = take_offset_seconds(text);
  if (!year || !month || !day || !hour || !minute || !second || !text.empty()) return std::nullopt;
  const auto date = chrono::year{*year} / *month / *day;
  if (!date.ok() || *hour > 23 || *minute > 59 || *second > 59) return std::nullopt;
  const auto moment =
      chrono::sys_days{date} + chrono::seconds{*hour * 3600 + *minute * 60 + *second - offset};
  constexpr chrono::sys_days first{chrono::year{0} / 1 / 1};
  constexpr chrono::sys_days end{chrono::year{10'000} / 1 / 1};
  if (moment < first || moment >= end) return std::nullopt;
  return timestamp{moment.time_since_epoch().count(), nanoseconds};
}

}  // namespace

result<void> check_argument_count(const query& one, std::size_t parameters) {
  const auto given = one.arguments.items().size();
  if (given == parameters) return {};
  return fail(
      fault::processing,
      fmt::format("args_mapping gave {} values, and the statement takes {}", given, parameters));
}

error in_argument(std::size_t index, error cause) {
  return evaluation::with_context(fmt::format("argument {}", index + 1), std::move(cause));
}

result<void> check_text(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) {
    return fail(fault::invalid, "text cannot hold a NUL character; store it as bytes");
  }
  if (!is_utf8(text)) return fail(fault::invalid, "text must be UTF-8; store it as bytes");
  return {};
}

result<std::string> json_text(const value& document) {
  return json::check_strings(document).map([&] { return json::write(document); });
}

value timestamp_or_text(std::string_view text) {
  const auto moment = read_timestamp(text);
  return moment ? value{*moment} : value{text};
}

std::vector<value> column_keys(std::vector<std::string> names) {
  sql::make_distinct(names);
  return {names.begin(), names.end()};
}

result<void> row_collector::append(value row) {
  bytes_ += row.weight();
  if (bytes_ > target_->subject->meta.policy().limits.max_body_bytes) {
    return fail(result_too_large());
  }
  rows_.push_back(std::move(row));
  return {};
}

void row_collector::finish() {
  target_->rows = meter_.watch([&]() -> result<value> {
    if (failure_) return fail(std::move(*failure_));
    return value{std::move(rows_)};
  });
  target_->rows_memory = meter_.remainder();
}

}  // namespace eddy::database
