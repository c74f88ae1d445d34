#include "formats/yaml/scalars.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>

#include "core/base/number_text.hpp"
#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::yaml {
namespace {

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, text) != words.end();
}

bool may_be_number(std::string_view text) {
  return !text.empty() && std::string_view{"+-.0123456789"}.find(text[0]) != std::string_view::npos;
}

std::optional<value> as_integer(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const char mark = ascii_lower(text[1]);
    base = mark == 'x' ? 16 : mark == 'b' ? 2 : 8;
    if (base != 8 || mark == 'o') text.remove_prefix(2);
  }
  std::uint64_t magnitude = 0;
  const auto read = std::from_chars(text.begin(), text.end(), magnitude, base);
  if (read.ptr != text.end() || text.empty()) return std::nullopt;
  if (read.ec == std::errc{} && !negative) return magnitude;
  if (read.ec == std::errc{} && magnitude <= std::uint64_t{1} << 63U) {
    return static_cast<std::int64_t>(0 - magnitude);
  }
  if (base != 10) return std::nullopt;
  const auto exact = json::parse((negative ? "-" : "") + std::string{text}, 1);
  return exact ? std::optional{*exact} : std::nullopt;
}

std::optional<value> as_timestamp(std::string_view text) {
  static const RE2 form{R"((\d{4})-(\d\d?)-(\d\d?))"
                        R"((?:([Tt ])(\d\d?):(\d\d?):(\d\d?)(?:\.(\d+))?(Z|[+-]\d\d:\d\d)?)?)"};
  if (text.size() < 8 || text[4] != '-') return std::nullopt;
  std::array<re2::StringPiece, 10> parts;
  if (!form.Match(piece_of(text), 0, text.size(), RE2::ANCHOR_BOTH, parts.data(), parts.size())) {
    return std::nullopt;
  }
  const auto number = [](re2::StringPiece digits) {
    return number_from<int>({digits.data(), digits.size()}).value_or(0);
  };
  const auto date = std::chrono::year{number(parts[1])} / number(parts[2]) / number(parts[3]);
  const int hour = number(parts[5]);
  const int minute = number(parts[6]);
  const int second = number(parts[7]);
  const auto zone = parts[9];
  const bool wants_zone = !parts[4].empty() && parts[4] != " ";
  const int offset = zone.size() > 1 ? number(zone.substr(1, 2)) * 60 + number(zone.substr(4)) : 0;
  if (!date.ok() || hour > 23 || minute > 59 || second > 59 || wants_zone == zone.empty() ||
      offset >= 24 * 60) {
    return std::nullopt;
  }
  std::string fraction{parts[8].substr(0, 9)};
  fraction.resize(9, '0');
  const int offset_seconds = (zone.starts_with("-") ? -offset : offset) * 60;
  const std::chrono::sys_seconds midnight = std::chrono::sys_days{date};
  const int since_midnight = (hour * 60 + minute) * 60 + second;
  return timestamp{midnight.time_since_epoch().count() + since_midnight - offset_seconds,
                   static_cast<std::uint32_t>(number(fraction)), offset_seconds};
}

}  // namespace

std::optional<value> resolve(std::string_view plain) {
  if (is_one_of(plain, {"", "~", "null", "Null", "NULL"})) return value{};
  if (is_one_of(plain, {"true", "True", "TRUE"})) return value{true};
  if (is_one_of(plain, {"false", "False", "FALSE"})) return value{false};
  if (!may_be_number(plain)) return plain;
  if (is_one_of(plain, {".nan", ".NaN", ".NAN"}) ||
      is_one_of(plain.substr(plain[0] == '+' || plain[0] == '-' ? 1 : 0),
                {".inf", ".Inf", ".INF"})) {
    return std::nullopt;
  }
  if (auto moment = as_timestamp(plain)) return moment;
  std::string digits{plain};
  std::erase(digits, '_');
  if (auto whole = as_integer(digits)) return whole;
  if (const auto real = number_from<double>(without_plus(digits))) return value{*real};
  return plain;
}

bool looks_typed(std::string_view plain) {
  static const RE2 base_60{R"([-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)"};
  const auto meaning = resolve(plain);
  return !meaning || !meaning->is_string() ||
         is_one_of(plain, {"y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "n", "N", "no", "No",
                           "NO", "off", "Off", "OFF", "<<"}) ||
         (may_be_number(plain) && full_match(plain, base_60));
}

}  // namespace eddy::yaml
