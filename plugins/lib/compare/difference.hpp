#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/redaction/field_paths.hpp"
#include "plugins/lib/compare/reply.hpp"

namespace eddy::compare {

/// What to compare.
struct rules {
  /// Throws std::invalid_argument for a malformed path or header name.
  rules(const std::vector<std::string>& more_headers, const std::vector<std::string>& ignored_paths,
        bool ignore_order);

  std::vector<std::string> headers{"Content-Type"};
  redaction::field_paths ignored;
  bool ignores_order;
};

/// A way in which one field can differ.
struct change {
  /// Such as `status`, `headers.Location` or `body.items[].price`.
  std::string field;
  enum class kind : std::uint8_t { status, type, missing, extra, length, order, value } what;
  /// For a status or a type, the expected one and the actual one.
  std::string from;
  std::string to;

  /// Whether swapping the two responses would make it another change, its `opposite`.
  bool has_direction() const { return what <= kind::extra; }
  change opposite() const;
  /// Such as `missing` or `type number to string`.
  std::string text() const;

  std::strong_ordering operator<=>(const change&) const = default;
};

/// Where a change is, in the documents of the two replies.
struct difference {
  /// Null for a field that is absent.
  const value* expected = nullptr;
  const value* actual = nullptr;
  /// For a field that is absent: where it would be.
  const value* vacancy = nullptr;
};

/// The places of each change. Several items of an array may show the same one.
using differences = std::map<change, std::vector<difference>>;

/// The values of a reply that equal another's only thanks to a mask.
using excused_values = std::set<const value*>;

/// If the statuses differ, nothing else is compared. A mask equals whatever is in its place. Adds
/// such values of `actual` to `excused`, if that is given.
differences differences_between(const reply& expected, const reply& actual, const rules& how,
                                excused_values* excused = nullptr);

}  // namespace eddy::compare
