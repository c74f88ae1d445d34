#include "plugins/lib/compare/difference.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/redaction/redactor.hpp"
#include "plugins/lib/compare/field_name.hpp"
#include "plugins/lib/compare/masked_text.hpp"
#include "plugins/lib/compare/pairing.hpp"

namespace eddy::compare {
namespace {

using progress = redaction::field_paths::progress;

constexpr std::size_t max_changes = 1000;

const char* type_of(const value& content) {
  if (content.is_null()) return "null";
  if (content.is_bool()) return "boolean";
  if (content.is_number()) return "number";
  if (content.is_array()) return "array";
  return content.is_object() ? "object" : "string";
}

const char* name_of(reply::form body) {
  return std::array{"JSON", "text", "malformed", "cut or unreadable"}.at(
      static_cast<std::size_t>(body));
}

const value* vacancy_in(const value& object, std::string_view key) {
  const auto members = object.members();
  if (members.empty()) return &object;
  return &std::ranges::lower_bound(members.first(members.size() - 1), key, {}, &value::member::key)
              ->content;
}

/// Returns a line's first word or tag, which stands in for a field's name. Empty if that may vary.
std::string_view label_of(const value& line) {
  constexpr std::size_t longest = 32;
  const auto text = trim(line.text());
  const auto word = text.substr(0, text.find_first_of(" \t:=,>"));
  const bool is_tag = word.starts_with('<');
  return word.size() > longest || (!is_tag && std::ranges::any_of(word, is_digit)) ? "" : word;
}

value::array labelled(const value& lines) {
  value::array all;
  for (const auto& line : lines.items()) {
    all.emplace_back(value::object{{"label", label_of(line)}, {"text", line}});
  }
  return all;
}

/// Whether `***` under `name` is a mask that stands for a part of `other`. An echo does so only
/// for a record, which has the secret of its own time.
bool masks_at(const reply& owner, const std::string& name, const reply& other) {
  return owner.masked_names.contains(name) ||
         (!other.is_live && owner.echoing_names.contains(name));
}

class difference_finder {
 public:
  difference_finder(const reply& expected, const reply& actual, const rules& how,
                    excused_values* excused)
      : expected_{expected}, actual_{actual}, how_{how}, excused_{excused} {}

  differences find() && {
    if (expected_.status != actual_.status) {
      const auto& [left, right] = parts("status");
      add("status", change::kind::status, {&left, &right}, expected_.status, actual_.status);
    } else if (expected_.responded) {
      if (progress at; enter_top(at, "headers")) {
        const auto& [left, right] = parts("headers");
        compare(left, right, "headers", at);
      }
      if (progress at; enter_top(at, "body")) compare_bodies(at);
    }
    return std::move(found_);
  }

 private:
  std::pair<const value&, const value&> parts(std::string_view key) const {
    return {member_of(expected_.document, key), member_of(actual_.document, key)};
  }

  /// Returns false if all of it is ignored. A path may leave out this first step.
  bool enter_top(progress& at, std::string_view key) const {
    how_.ignored.begin(at);
    if (how_.ignored.enter(at, key)) return false;
    how_.ignored.begin(at);
    return true;
  }

  void add(std::string field, change::kind what, difference place, std::string from = {},
           std::string to = {}) {
    change which{std::move(field), what, std::move(from), std::move(to)};
    if (found_.size() < max_changes || found_.contains(which))
      found_[std::move(which)].push_back(place);
  }

  bool is_excused(const value& left, const value& right, std::string_view field) {
    if (count_masks(left.text()) + count_masks(right.text()) == 0) return false;
    if (!differ_only_in_masks(left, right, last_step(field))) return false;
    if (excused_ != nullptr) excused_->insert(&right);
    return true;
  }

  bool differ_only_in_masks(const value& left, const value& right, const std::string& name) const {
    masked_text one{left.text(), masks_at(expected_, name, actual_)};
    masked_text other{right.text(), masks_at(actual_, name, expected_)};
    const auto hides_all = [](masked_text side) {
      return side.has_masks && side.text == redaction::mask_text;
    };
    const bool is_line = name == "body" && expected_.body_form == reply::form::text;
    if (!is_line && (hides_all(one) || hides_all(other))) return true;
    one.has_masks |= expected_.has_unlisted_masks;
    other.has_masks |= actual_.has_unlisted_masks;
    if (!left.is_string() || !right.is_string()) return hides_all(one) || hides_all(other);
    if (equal_outside_masks(one, other)) return true;
    if (expected_.is_live || !one.has_masks) return false;

    // The archive may have removed a field of the text, and not masked it.
    bool any_removed = false;
    const auto is_removed = [&](std::string_view written) {
      const auto own = last_step(query_decode(written).value_or(""));
      const bool removed =
          expected_.masked_names.contains(own) && find_text(one.text, written) == std::string::npos;
      any_removed |= removed;
      return removed;
    };
    const auto recorded = without_removed_fields(one.text, is_removed);
    const auto live = without_removed_fields(other.text, is_removed);
    return any_removed && equal_outside_masks({recorded, true}, {live, other.has_masks});
  }

  void compare_bodies(const progress& at) {
    const auto& [left, right] = parts("body");
    if (expected_.body_form == reply::form::unreadable) return;
    if (expected_.body_form != actual_.body_form) {
      add("body", change::kind::type, {&left, &right}, name_of(expected_.body_form),
          name_of(actual_.body_form));
    } else if (expected_.body_form != reply::form::text) {
      compare(left, right, "body", at);
    } else {
      compare_lines(left, right, at);
    }
  }

  void compare_lines(const value& left, const value& right, const progress& at) {
    if (left == right) return;
    const bool same_length = left.items().size() == right.items().size();
    if (!same_length) add("body", change::kind::length, {&left, &right});
    const auto [pairs, reordered] = pair_items(labelled(left), labelled(right));
    if (reordered && same_length && !how_.ignores_order)
      add("body", change::kind::order, {&left, &right});
    for (const auto& [i, j] : pairs) {
      const auto& one = left.items()[i];
      const auto& other = right.items()[j];
      if (one == other || is_excused(one, other, "body")) continue;
      const auto label = label_of(one) == label_of(other) ? label_of(one) : "";
      const auto name = label.substr(label.starts_with('<') ? 1 : 0);
      if (auto inside = at; !name.empty() && how_.ignored.enter(inside, name)) continue;
      add(name.empty() ? "body" : concatenate({"body.", name}), change::kind::value,
          {&one, &other});
    }
  }

  void compare(const value& left, const value& right, const std::string& field,
               const progress& at) {
    if (left == right || is_excused(left, right, field)) return;
    if (std::string_view{type_of(left)} != type_of(right)) {
      add(field, change::kind::type, {&left, &right}, type_of(left), type_of(right));
    } else if (left.is_object()) {
      compare_objects(left, right, field, at);
    } else if (left.is_array()) {
      compare_arrays(left, right, field, at);
    } else {
      add(field, change::kind::value, {&left, &right});
    }
  }

  void compare_objects(const value& left, const value& right, const std::string& field,
                       const progress& at) {
    const auto visit = [&](std::string_view key, const value* one, const value* other) {
      if (one != nullptr && other != nullptr && *one == *other) return;
      auto inside = at;
      if (how_.ignored.enter(inside, key)) return;
      const auto name = fmt::format("{}.{}", field, is_id_key(key) ? "*" : key);
      if (other == nullptr)
        return add(name, change::kind::missing, {one, nullptr, vacancy_in(right, key)});
      if (one != nullptr) return compare(*one, *other, name, inside);
      // A redaction may have removed the field, and not masked it.
      if (expected_.hidden.contains(normal_path(name))) return;
      add(name, change::kind::extra, {nullptr, other, vacancy_in(left, key)});
    };
    for (const auto& one : left.members()) visit(one.key(), &one.content, right.find(one.key()));
    for (const auto& one : right.members()) {
      if (left.find(one.key()) == nullptr) visit(one.key(), nullptr, &one.content);
    }
  }

  void compare_arrays(const value& left, const value& right, const std::string& field,
                      const progress& at) {
    const bool same_length = left.items().size() == right.items().size();
    if (!same_length) add(field, change::kind::length, {&left, &right});
    const auto [pairs, reordered] = pair_items(left.items(), right.items());
    if (reordered && same_length && !how_.ignores_order) {
      add(field, change::kind::order, {&left, &right});
    }
    const auto name = field + "[]";
    for (const auto& [one, other] : pairs) {
      auto inside = at;
      if (how_.ignored.enter_item(inside, one)) continue;
      compare(left.items()[one], right.items()[other], name, inside);
    }
  }

  const reply& expected_;
  const reply& actual_;
  const rules& how_;
  excused_values* excused_;
  differences found_;
};

}  // namespace

rules::rules(const std::vector<std::string>& more_headers,
             const std::vector<std::string>& ignored_paths, bool ignore_order)
    : ignores_order{ignore_order} {
  for (const auto& name : more_headers) {
    if (!is_token(name)) throw std::invalid_argument{"\"" + name + "\" is not a header's name"};
    headers.push_back(canonical_header_name(name));
  }
  for (const auto& path : ignored_paths) ignored.add(path);
}

change change::opposite() const {
  if (what == kind::missing) return {field, kind::extra};
  if (what == kind::extra) return {field, kind::missing};
  return {field, what, to, from};
}

std::string change::text() const {
  constexpr std::array names{"", "type ", "missing", "extra", "length", "order", "value"};
  return names.at(static_cast<std::size_t>(what)) + (from.empty() ? "" : from + " to " + to);
}

differences differences_between(const reply& expected, const reply& actual, const rules& how,
                                excused_values* excused) {
  return difference_finder{expected, actual, how, excused}.find();
}

}  // namespace eddy::compare
