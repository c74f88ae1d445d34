#include <algorithm>
#include <set>
#include <tuple>
#include <unordered_map>
#include <variant>

#include <fmt/format.h>

#include "core/base/regex.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

constexpr std::size_t max_problems = 20;
constexpr std::size_t longest_quote = 200;
constexpr std::size_t max_nesting = 4096;
constexpr std::size_t base_steps = 1'000'000;
constexpr std::size_t steps_per_byte = 64;

struct too_much_work {};

json_type type_of(const value& content) {
  switch (content.type()) {
    case value::kind::null:
      return json_type::null;
    case value::kind::boolean:
      return json_type::boolean;
    case value::kind::integer:
    case value::kind::unsigned_integer:
      return json_type::integer;
    case value::kind::real:
    case value::kind::numeral:
      return decimal{content}.exponent >= 0 ? json_type::integer : json_type::number;
    case value::kind::array:
      return json_type::array;
    case value::kind::object:
      return json_type::object;
    default:
      return json_type::string;
  }
}

std::string_view name_of(json_type type) { return type_names[static_cast<std::size_t>(type)]; }

/// Equal values have equal hashes.
std::size_t hash_of(const value& content) {
  if (content.is_number()) return std::hash<double>{}(content.to_double().value_or(0));
  constexpr std::size_t mixer = 0x100000001b3;
  const std::hash<std::string_view> of_text;
  if (content.is_text()) return of_text(content.text());
  if (!content.is_array() && !content.is_object()) return of_text(to_text(content));
  auto sum = static_cast<std::size_t>(content.type());
  for (const auto& item : content.items()) sum = sum * mixer ^ hash_of(item);
  for (const auto& member : content.members()) {
    sum = (sum * mixer ^ of_text(member.key())) * mixer ^ hash_of(member.content);
  }
  return sum;
}

std::string shortened(std::string_view text) {
  const auto kept = utf8::prefix(text, longest_quote);
  return std::string{kept} + (kept.size() == text.size() ? "" : "...");
}

/// For each item or property of one value, whether a keyword has evaluated it.
using evaluated_set = std::vector<bool>;

/// The resources with dynamic anchors that the walk has entered, from the innermost out.
struct dynamic_scope {
  const dynamic_scope* outer;
  const dynamic_anchors* anchors;

  auto operator<=>(const dynamic_scope&) const = default;
};

/// Validates one document. Errors are worded as Bento words them, since mappings match on the text.
class validation {
 public:
  explicit validation(const value& document)
      : steps_left_{base_steps + steps_per_byte * document.weight()} {}

  const std::vector<std::string>& problems() const { return problems_; }

  void apply(const rule& subschema, const value& content) {
    if (can_stop()) return;
    spend(1);
    if (++nesting_ > max_nesting) throw too_much_work{};
    const auto* outer_scope = scope_;
    if (subschema.anchors != nullptr) enter(*subschema.anchors);
    if (subschema.never) {
      report("is not allowed");
    } else if (subschema.reference_only) {
      apply_reference(*subschema.reference, content);
    } else if (const auto* rest = unevaluated_rule(subschema, content)) {
      check_with_unevaluated(subschema, *rest, content);
    } else {
      check(subschema, content);
    }
    scope_ = outer_scope;
    --nesting_;
  }

 private:
  using step = std::variant<std::string_view, std::size_t>;

  struct verdict {
    bool passed;
    /// Empty unless an `unevaluated` keyword needs it.
    evaluated_set evaluated;
  };

  static const rule* unevaluated_rule(const rule& subschema, const value& content) {
    if (content.is_array()) return subschema.unevaluated_items;
    return content.is_object() ? subschema.unevaluated_properties : nullptr;
  }

  void check(const rule& subschema, const value& content) {
    if (!check_type(subschema, content)) return;
    if (subschema.reference != nullptr) apply_reference(*subschema.reference, content);
    if (subschema.dynamic_reference != nullptr) apply_reference(dynamic_target(subschema), content);
    check_choices(subschema, content);
    if (content.is_number()) check_number(subschema, content);
    if (content.is_text()) check_string(subschema, content.text());
    if (content.is_array()) check_array(subschema, content.items());
    if (content.is_object()) check_object(subschema, content);
    check_combinations(subschema, content);
  }

  void check_with_unevaluated(const rule& subschema, const rule& rest, const value& content) {
    auto evaluated = none_evaluated(content.items().size() + content.members().size());
    auto* outer = std::exchange(evaluated_, &evaluated);
    check(subschema, content);
    evaluated_ = outer;
    for (std::size_t index = 0; index < evaluated.size() && !can_stop(); ++index) {
      mark_evaluated(index);
      if (evaluated[index]) continue;
      if (content.is_array()) {
        descend(index, rest, content.items()[index]);
      } else {
        check_other_member(rest, content.members()[index]);
      }
    }
  }

  evaluated_set none_evaluated(std::size_t count) {
    spend(count);
    return evaluated_set(count);  // NOLINT(modernize-return-braced-init-list): that is a list.
  }

  void mark_evaluated(std::size_t index) {
    if (evaluated_ != nullptr) (*evaluated_)[index] = true;
  }

  void mark_evaluated(const evaluated_set& more) {
    spend(more.size());
    for (std::size_t index = 0; index < more.size(); ++index) {
      if (more[index]) mark_evaluated(index);
    }
  }

  /// Entering a resource again changes nothing, since the outermost anchor of a name counts.
  void enter(const dynamic_anchors& anchors) {
    for (const auto* scope = scope_; scope != nullptr; scope = scope->outer) {
      spend(1);
      if (scope->anchors == &anchors) return;
    }
    scope_ = &*scopes_.insert({scope_, &anchors}).first;
  }

  const rule& dynamic_target(const rule& subschema) {
    const auto* target = subschema.dynamic_reference;
    for (const auto* scope = scope_; subschema.dynamic_name && scope != nullptr;
         scope = scope->outer) {
      spend(1);
      const auto found = scope->anchors->find(*subschema.dynamic_name);
      if (found != scope->anchors->end()) target = found->second;
    }
    return *target;
  }

  /// Whether looking further would change nothing.
  bool can_stop() const { return probing_ ? failures_ > 0 : problems_.size() >= max_problems; }

  void spend(std::size_t steps) {
    if (steps > steps_left_) throw too_much_work{};
    steps_left_ -= steps;
  }

  std::string place() const {
    std::string joined;
    for (const auto& each : path_) {
      if (!joined.empty()) joined += '.';
      const auto* key = std::get_if<std::string_view>(&each);
      joined += key != nullptr ? shortened(*key) : std::to_string(std::get<std::size_t>(each));
    }
    return path_.empty() ? "(root)" : joined;
  }

  template <class... Arguments>
  void report(fmt::format_string<Arguments...> words, Arguments&&... arguments) {
    ++failures_;
    if (probing_ || can_stop()) return;
    problems_.push_back(place() + ' ' + fmt::format(words, std::forward<Arguments>(arguments)...));
  }

  /// Returns true if `content` passes. Reports nothing.
  bool fits(const rule& subschema, const value& content, evaluated_set* evaluated = nullptr) {
    const bool was_probing = std::exchange(probing_, true);
    const auto earlier = std::exchange(failures_, 0);
    auto* outer = std::exchange(evaluated_, evaluated);
    apply(subschema, content);
    evaluated_ = outer;
    probing_ = was_probing;
    return std::exchange(failures_, earlier) == 0;
  }

  /// Like `fits`. What an alternative evaluates counts only if it passes.
  bool alternative_fits(const rule& subschema, const value& content) {
    if (evaluated_ == nullptr) return fits(subschema, content);
    auto evaluated = none_evaluated(evaluated_->size());
    if (!fits(subschema, content, &evaluated)) return false;
    mark_evaluated(evaluated);
    return true;
  }

  void descend(step into, const rule& subschema, const value& content) {
    path_.push_back(into);
    auto* outer = std::exchange(evaluated_, nullptr);
    apply(subschema, content);
    evaluated_ = outer;
    path_.pop_back();
  }

  /// Caches results. Alternatives that share a recursive part would otherwise double the work at
  /// each level.
  void apply_reference(const rule& subschema, const value& content) {
    if (content.depth() < 3) return apply(subschema, content);
    if (can_stop()) return;
    auto* outer = evaluated_;
    const std::tuple key{&subschema, &content, scope_, outer != nullptr};
    if (const auto known = verdicts_.find(key); known != verdicts_.end()) {
      if (known->second.passed) return mark_evaluated(known->second.evaluated);
      if (probing_) return report("");
    }
    const auto earlier = failures_;
    auto evaluated = none_evaluated(outer != nullptr ? outer->size() : 0);
    if (outer != nullptr) evaluated_ = &evaluated;
    apply(subschema, content);
    evaluated_ = outer;
    mark_evaluated(evaluated);
    verdicts_[key] = {failures_ == earlier, std::move(evaluated)};
  }

  bool check_type(const rule& subschema, const value& content) {
    if (subschema.types.empty()) return true;
    const auto allows = [&](json_type type) {
      return std::ranges::count(subschema.types, type) > 0;
    };
    if (content.is_number() && allows(json_type::number)) return true;
    const auto given = type_of(content);
    if (allows(given)) return true;
    std::string names;
    for (const auto type : subschema.types)
      names.append(names.empty() ? "" : ",").append(name_of(type));
    report("invalid type. expected: {}, given: {}",
           subschema.types.size() > 1 ? '[' + names + ']' : names, name_of(given));
    return false;
  }

  void check_choices(const rule& subschema, const value& content) {
    const auto shown = [this](const value& allowed) {
      return probing_ ? "" : shortened(json::write(allowed));
    };
    if (subschema.constant && *subschema.constant != content) {
      report("does not match: {}", shown(*subschema.constant));
    }
    if (!subschema.choices) return;
    const auto choices = subschema.choices->items();
    spend(choices.size() / 16);
    if (std::ranges::find(choices, content) == choices.end()) {
      report("must be one of the following: {}", shown(*subschema.choices));
    }
  }

  void check_number(const rule& subschema, const value& number) {
    for (const auto& [limit, upper, exclusive] : subschema.bounds) {
      const auto order = upper ? compare_numbers(limit, number) : compare_numbers(number, limit);
      if (exclusive ? std::is_gt(order) : std::is_gteq(order)) continue;
      report("must be {} than {}{}", upper ? "less" : "greater", exclusive ? "" : "or equal to ",
             to_text(limit));
    }
    if (subschema.multiple_of && !is_multiple(decimal{number}, decimal{*subschema.multiple_of})) {
      report("must be a multiple of {}", to_text(*subschema.multiple_of));
    }
  }

  void check_string(const rule& subschema, std::string_view text) {
    spend(text.size() / 16);
    if (subschema.length.least > 0 || subschema.length.most < text.size()) {
      const auto length =
          static_cast<std::size_t>(std::ranges::count_if(text, utf8::starts_character));
      if (length < subschema.length.least) {
        report("string length must be greater than or equal to {}", subschema.length.least);
      }
      if (length > subschema.length.most) {
        report("string length must be less than or equal to {}", subschema.length.most);
      }
    }
    if (subschema.pattern && !partial_match(text, *subschema.pattern)) {
      report("does not match pattern '{}'", subschema.pattern->pattern());
    }
    if (subschema.format != nullptr && !subschema.format(text)) {
      report("does not match format '{}'", subschema.format_name);
    }
  }

  void check_array(const rule& subschema, std::span<const value> items) {
    const auto [least, most] = subschema.item_count;
    if (items.size() < least) report("array must have at least {} items", least);
    if (items.size() > most) report("array must have at most {} items", most);
    for (std::size_t index = 0; index < items.size() && !can_stop(); ++index) {
      const bool leading = index < subschema.leading_items.size();
      const auto* inner = leading ? subschema.leading_items[index] : subschema.other_items;
      if (inner == nullptr) break;
      descend(index, *inner, items[index]);
      mark_evaluated(index);
    }
    if (subschema.unique_items) check_unique(items);
    if (subschema.contains != nullptr) check_contains(subschema, items);
  }

  void check_contains(const rule& subschema, std::span<const value> items) {
    const auto [least, most] = subschema.contains_count;
    const bool marks = subschema.contains_evaluates && evaluated_ != nullptr;
    const bool needs_all = marks || most < items.size();
    std::size_t count = 0;
    for (std::size_t index = 0; index < items.size() && (needs_all || count < least); ++index) {
      if (!fits(*subschema.contains, items[index])) continue;
      ++count;
      if (marks) mark_evaluated(index);
    }
    if (count < least) {
      report("at least {} of the items must match", least == 1 ? "one" : std::to_string(least));
    }
    if (count > most) report("at most {} of the items may match", most);
  }

  void check_unique(std::span<const value> items) {
    std::unordered_multimap<std::size_t, std::size_t> seen;
    for (std::size_t index = 0; index < items.size(); ++index) {
      const auto cost = 1 + items[index].weight() / 16;
      spend(cost);
      const auto hash = hash_of(items[index]);
      for (auto [alike, end] = seen.equal_range(hash); alike != end; ++alike) {
        spend(cost);
        if (items[alike->second] == items[index]) {
          return report("array items[{},{}] must be unique", alike->second, index);
        }
      }
      seen.emplace(hash, index);
    }
  }

  void check_object(const rule& subschema, const value& object) {
    const auto members = object.members();
    spend(members.size() + subschema.required.size() + subschema.needed_properties.size() +
          subschema.dependent_rules.size());
    const auto [least, most] = subschema.property_count;
    if (members.size() < least) report("must have at least {} properties", least);
    if (members.size() > most) report("must have at most {} properties", most);
    for (const auto& name : subschema.required) {
      if (object.find(name) == nullptr) report("{} is required", name);
    }
    for (const auto& [present, needed] : subschema.needed_properties) {
      if (object.find(present) != nullptr && object.find(needed) == nullptr) {
        report("has a dependency on {}", needed);
      }
    }
    for (const auto& [present, inner] : subschema.dependent_rules) {
      if (object.find(present) != nullptr) apply(*inner, object);
    }
    for (std::size_t index = 0; index < members.size() && !can_stop(); ++index) {
      if (check_member(subschema, members[index])) mark_evaluated(index);
    }
  }

  /// Checks one property. Returns true if any keyword applies to it.
  bool check_member(const rule& subschema, const value::member& member) {
    const auto key = member.key();
    if (subschema.property_names != nullptr && !fits(*subschema.property_names, member.name())) {
      report("property name of \"{}\" does not match", shortened(key));
    }
    const auto named = subschema.properties.find(key);
    bool covered = named != subschema.properties.end();
    if (covered) descend(key, *named->second, member.content);
    for (const auto& [pattern, inner] : subschema.pattern_properties) {
      spend(1 + key.size() / 16);
      if (!partial_match(key, *pattern)) continue;
      covered = true;
      descend(key, *inner, member.content);
    }
    if (covered || subschema.other_properties == nullptr) return covered;
    check_other_member(*subschema.other_properties, member);
    return true;
  }

  void check_other_member(const rule& subschema, const value::member& member) {
    if (subschema.never) {
      report("additional property {} is not allowed", shortened(member.key()));
    } else {
      descend(member.key(), subschema, member.content);
    }
  }

  void check_combinations(const rule& subschema, const value& content) {
    const auto passes = [&](const rule* inner) { return alternative_fits(*inner, content); };
    for (const auto* inner : subschema.all_of) apply(*inner, content);
    if (can_stop()) return;
    // Each alternative that passes may evaluate something more.
    if (!subschema.any_of.empty() &&
        (evaluated_ != nullptr ? std::ranges::count_if(subschema.any_of, passes) == 0
                               : std::ranges::none_of(subschema.any_of, passes))) {
      report("must validate at least one schema (anyof)");
    }
    if (!subschema.one_of.empty() && std::ranges::count_if(subschema.one_of, passes) != 1) {
      report("must validate one and only one schema (oneof)");
    }
    if (subschema.negated != nullptr && fits(*subschema.negated, content)) {
      report("must not validate the schema (not)");
    }
    if (subschema.condition == nullptr) return;
    if (const auto* branch = passes(subschema.condition) ? subschema.then : subschema.otherwise) {
      apply(*branch, content);
    }
  }

  std::size_t steps_left_;
  std::size_t nesting_ = 0;
  bool probing_ = false;
  std::size_t failures_ = 0;
  std::vector<step> path_;
  std::vector<std::string> problems_;
  /// What has been evaluated of the current value. Null unless an `unevaluated` keyword needs it.
  evaluated_set* evaluated_ = nullptr;
  const dynamic_scope* scope_ = nullptr;
  std::set<dynamic_scope> scopes_;
  std::map<std::tuple<const rule*, const value*, const dynamic_scope*, bool>, verdict> verdicts_;
};

}  // namespace

result<void> schema::validate(const value& document) const {
  validation walk{document};
  try {
    walk.apply(rules_->all.front(), document);
  } catch (const too_much_work&) {
    return fail(fault::too_large, "the document takes too many steps to check against its schema");
  }
  if (walk.problems().empty()) return {};
  return fail(error{fault::invalid, "the document does not match its JSON schema",
                    fmt::format("{}", fmt::join(walk.problems(), "\n"))});
}

}  // namespace eddy::json_schema
