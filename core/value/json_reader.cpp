// The part of `json.hpp` that parses with RapidJSON.

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

#include "core/base/byte_block.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/charset.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "core/value/json_number.hpp"

namespace eddy::json {
namespace {

/// Returns the code unit of the `\uXXXX` that `text` starts with, or 0.
unsigned escaped_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return 0;
  return number_from<unsigned>(text.substr(2, 4), 16).value_or(0);
}

/// This byte never occurs in UTF-8.
constexpr char surrogate_mark = '\xff';

/// Whether `text` has `\u`. Looking at each backslash is slow for JSON that quotes other JSON.
bool has_unit_escape(std::string_view text) {
  byte_block found{};
  for (; text.size() > sizeof found; text.remove_prefix(sizeof found)) {
    found |= (load_block(text.begin()) == '\\') & (load_block(text.begin() + 1) == 'u');
  }
  return first_match(found) != sizeof found || text.find("\\u") != std::string_view::npos;
}

/// Replaces the backslash of each escaped lone surrogate with `surrogate_mark`, because RapidJSON
/// refuses them. Returns whether there were any.
bool mark_lone_surrogates(std::string& text) {
  const std::string_view view = text;
  const auto first = view.find('\\');
  if (first == std::string_view::npos || !has_unit_escape(view.substr(first))) return false;
  bool found = false;
  for (auto at = first; at != std::string_view::npos; at = view.find('\\', at + 2)) {
    const auto half = escaped_unit(view.substr(at)) & 0xfc00U;
    if (half == 0xd800 && (escaped_unit(view.substr(at + 6)) & 0xfc00U) == 0xdc00) {
      at += 6;
    } else if (half == 0xd800 || half == 0xdc00) {
      text[at] = surrogate_mark;
      found = true;
    }
  }
  return found;
}

[[gnu::cold]] std::string with_surrogates(std::string_view marked) {
  std::string text;
  for (;;) {
    text += take_front(marked, marked.find(surrogate_mark));
    if (marked.empty()) return text;
    utf8::append(text, number_from<unsigned>(take_front(marked, 6).substr(2), 16).value_or(0));
  }
}

/// Builds a `value` from RapidJSON's events. Finished values wait on a stack until their container
/// ends, so that the container is allocated once, at its final size.
class builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, builder> {
 public:
  builder(std::size_t max_depth, bool has_surrogates, bool keep_numerals)
      : levels_left_{max_depth}, has_surrogates_{has_surrogates}, keep_numerals_{keep_numerals} {
    finished_.reserve(64);
  }

  bool Null() { return add(nullptr); }
  bool Bool(bool truth) { return add(truth); }
  bool RawNumber(const char* text, rapidjson::SizeType length, bool /*copy*/) {
    auto number = value::numeral({text, length});
    return add(keep_numerals_ ? std::move(number) : numeral_to_double(number));
  }
  bool String(const char* characters, rapidjson::SizeType length, bool /*copy*/) {
    const std::string_view text{characters, length};
    return has_surrogates_ ? add(with_surrogates(text)) : add(text);
  }

  bool StartArray() { return levels_left_-- > 0; }
  bool StartObject() { return levels_left_-- > 0; }

  bool EndArray(rapidjson::SizeType count) {
    constexpr rapidjson::SizeType very_many = 1U << 20U;
    if (count > very_many && count > finished_.size() / 2) return close_in_place(count);
    const auto first = finished_.end() - count;
    value::array items(std::move_iterator{first}, std::move_iterator{finished_.end()});
    return close(first, std::move(items));
  }

  bool EndObject(rapidjson::SizeType count) {
    const auto first = finished_.end() - (std::ptrdiff_t{2} * count);
    value::object members;
    members.reserve(count);
    for (auto key = first; key != finished_.end(); key += 2) {
      members.emplace_back(std::move(key[0]), std::move(key[1]));
    }
    return close(first, std::move(members));
  }

  value document() && { return std::move(finished_.back()); }

 private:
  template <class Content>
  bool add(Content&& content) {
    finished_.emplace_back(std::forward<Content>(content));
    return true;
  }

  bool close(value::array::iterator first_part, value container) {
    finished_.erase(first_part, finished_.end());
    ++levels_left_;
    return add(std::move(container));
  }

  /// Turns the stack itself into the array. Copying a huge array would double its memory.
  [[gnu::cold]] bool close_in_place(rapidjson::SizeType count) {
    auto items = std::exchange(finished_, {});
    const auto first = items.end() - count;
    finished_.assign(std::move_iterator{items.begin()}, std::move_iterator{first});
    items.erase(items.begin(), first);
    return close(finished_.end(), std::move(items));
  }

  value::array finished_;
  std::size_t levels_left_;
  bool has_surrogates_;
  bool keep_numerals_;
};

// RapidJSON's own conversion of numbers is either inexact or unsafe.
constexpr unsigned reader_flags = rapidjson::kParseInsituFlag |
                                  rapidjson::kParseNumbersAsStringsFlag |
                                  rapidjson::kParseStopWhenDoneFlag;

}  // namespace
}  // namespace eddy::json

/// Replaces RapidJSON's number parser. That computes each number even when it only passes the text
/// on, and so refuses a number beyond a double's range.
template <>
template <>
inline void rapidjson::Reader::ParseNumber<eddy::json::reader_flags>(
    rapidjson::InsituStringStream& is, eddy::json::builder& handler) {
  const char* const start = is.src_;
  auto* next = is.src_;
  const auto problem = eddy::json::skip_number(next);
  is.src_ = next;
  if (problem == eddy::json::number_problem::none) {
    handler.RawNumber(start, static_cast<SizeType>(next - start), false);
  } else {
    constexpr std::array codes{kParseErrorNone, kParseErrorValueInvalid,
                               kParseErrorNumberMissFraction, kParseErrorNumberMissExponent};
    SetParseError(codes.at(static_cast<std::size_t>(problem)), is.Tell());
  }
}

namespace eddy::json {
namespace {

tl::unexpected<error> refuse(std::string_view text, std::size_t offset, std::string_view cause) {
  const auto before = text.substr(0, offset);
  const auto line_start = before.rfind('\n') + 1;
  return fail(fault::invalid,
              fmt::format("invalid JSON at line {}, column {}: {}",
                          std::ranges::count(before, '\n') + 1, offset - line_start + 1, cause));
}

std::string describe(rapidjson::ParseErrorCode code) {
  std::string cause = rapidjson::GetParseError_En(code);
  cause.front() = ascii_lower(cause.front());
  if (cause.ends_with('.')) cause.pop_back();
  return cause;
}

}  // namespace

result<value> parse_without_tape(std::string_view text, std::size_t max_depth,
                                 parse_options options) {
  text = utf8::without_bom(text);
  max_depth = std::min(max_depth, depth_ceiling);

  if (auto valid = check_utf8(text); !valid) return fail(std::move(valid.error()));

  // Unescaping in place is the fastest way through RapidJSON, even with this copy.
  std::string scratch{text};
  rapidjson::InsituStringStream stream{scratch.data()};
  builder handler{max_depth, mark_lone_surrogates(scratch), options.keep_numerals};
  const auto outcome = rapidjson::Reader{}.Parse<reader_flags>(stream, handler);

  if (outcome.Code() == rapidjson::kParseErrorTermination) {
    return refuse(text, outcome.Offset() - 1,
                  fmt::format("nested deeper than limits.max_json_depth ({})", max_depth));
  }
  if (outcome.IsError()) return refuse(text, outcome.Offset(), describe(outcome.Code()));
  // Checked here because RapidJSON would take a NUL for the end of its input.
  const auto rest = text.find_first_not_of(" \t\r\n", stream.Tell());
  if (rest != std::string_view::npos) {
    return refuse(text, rest, "more follows the document");
  }
  return std::move(handler).document();
}

}  // namespace eddy::json
