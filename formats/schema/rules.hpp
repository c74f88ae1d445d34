#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/value/value.hpp"
#include "formats/json_schema.hpp"

namespace re2 {
class RE2;
}

/// The compiled form of a JSON Schema, which the compiler and the validator share.
namespace eddy::json_schema {

enum class json_type : std::uint8_t { null, boolean, integer, number, string, array, object };

inline constexpr std::array<std::string_view, 7> type_names{
    "null", "boolean", "integer", "number", "string", "array", "object"};

/// A number's magnitude as `digits` × 10^`exponent`, without zeros at either end of the digits.
/// `multipleOf` is decided on this, because 19.99 is no multiple of 0.01 in binary.
struct decimal {
  explicit decimal(const value& number);

  std::string digits;
  std::int64_t exponent = 0;
};

/// Requires a divisor of at most `max_divisor_digits`.
bool is_multiple(const decimal& number, const decimal& divisor);
inline constexpr std::size_t max_divisor_digits = 18;

using format_check = bool (*)(std::string_view);

/// Returns null for a format that is not checked.
format_check find_format(std::string_view name);

bool is_hostname(std::string_view text);
bool is_idn_hostname(std::string_view text);

/// Translates a JavaScript pattern to RE2's syntax: `\u00e9` becomes `\x{00e9}`.
std::string to_re2_syntax(std::string_view pattern);

struct rule;

/// The `$dynamicAnchor`s of one schema resource. `$recursiveAnchor` is the one with an empty name.
using dynamic_anchors = std::map<std::string, const rule*, std::less<>>;

struct count_range {
  std::size_t least = 0;
  std::size_t most = std::numeric_limits<std::size_t>::max();
};

struct bound {
  value limit;
  bool upper = false;
  bool exclusive = false;
};

/// One compiled schema object. Null pointers and empty lists check nothing.
struct rule {
  using pattern_ptr = std::shared_ptr<const re2::RE2>;

  bool never = false;
  const rule* reference = nullptr;
  /// The target of `$dynamicRef` or `$recursiveRef`, unless an outer resource has `dynamic_name`.
  const rule* dynamic_reference = nullptr;
  std::optional<std::string> dynamic_name;
  /// The dynamic anchors of this rule's resource, if it has any.
  const dynamic_anchors* anchors = nullptr;
  /// Whether `reference` is the rule's only check.
  bool reference_only = false;

  std::vector<json_type> types;
  std::optional<value> constant;
  std::optional<value> choices;

  std::vector<bound> bounds;
  std::optional<value> multiple_of;

  count_range length;
  pattern_ptr pattern;
  std::string format_name;
  format_check format = nullptr;

  count_range item_count;
  bool unique_items = false;
  std::vector<const rule*> leading_items;
  const rule* other_items = nullptr;
  const rule* contains = nullptr;
  count_range contains_count{.least = 1};
  /// Whether the items that match `contains` count as evaluated, as they do since 2020-12.
  bool contains_evaluates = false;
  const rule* unevaluated_items = nullptr;

  count_range property_count;
  std::vector<std::string> required;
  std::map<std::string, const rule*, std::less<>> properties;
  std::vector<std::pair<pattern_ptr, const rule*>> pattern_properties;
  const rule* other_properties = nullptr;
  const rule* unevaluated_properties = nullptr;
  const rule* property_names = nullptr;
  std::vector<std::pair<std::string, std::string>> needed_properties;
  std::vector<std::pair<std::string, const rule*>> dependent_rules;

  std::vector<const rule*> all_of;
  std::vector<const rule*> any_of;
  std::vector<const rule*> one_of;
  const rule* negated = nullptr;
  const rule* condition = nullptr;
  const rule* then = nullptr;
  const rule* otherwise = nullptr;
};

/// The first rule is the root. Rules point at each other, in cycles too.
struct rule_set {
  std::deque<rule> all;
  std::deque<dynamic_anchors> anchors;
  std::vector<std::string> warnings;
};

}  // namespace eddy::json_schema
