#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/value/json.hpp"
#include "formats/schema/documents.hpp"
#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

constexpr std::size_t max_rules = 100'000;

/// A mapping may take its schema from the message, so only `detail` may quote the schema.
error invalid_schema(std::string_view cause, std::string_view detail = {}) {
  return {fault::processing, fmt::format("invalid JSON schema: {}", cause),
          detail.empty() ? "" : fmt::format("invalid JSON schema: {}", detail)};
}

struct bad_schema {
  error cause;
};

/// Returns the rules that apply to the same value as `outer`.
std::vector<const rule*> applied_in_place(const rule& outer) {
  std::vector<const rule*> inner{outer.reference, outer.dynamic_reference,
                                 outer.negated,   outer.condition,
                                 outer.then,      outer.otherwise};
  for (const auto* list : {&outer.all_of, &outer.any_of, &outer.one_of}) {
    inner.insert(inner.end(), list->begin(), list->end());
  }
  for (const auto& dependent : outer.dependent_rules) inner.push_back(dependent.second);
  std::erase(inner, nullptr);
  return inner;
}

/// Whether some rule comes back to itself without descending into the value.
bool has_reference_cycle(const rule_set& rules) {
  std::unordered_map<const rule*, std::size_t> users;
  for (const auto& each : rules.all) {
    for (const auto* inner : applied_in_place(each)) ++users[inner];
  }
  std::vector<const rule*> sorted;
  for (const auto& each : rules.all) {
    if (!users.contains(&each)) sorted.push_back(&each);
  }
  for (std::size_t next = 0; next < sorted.size(); ++next) {
    for (const auto* inner : applied_in_place(*sorted[next])) {
      if (--users[inner] == 0) sorted.push_back(inner);
    }
  }
  return sorted.size() < rules.all.size();
}

/// Compiles a schema into rules. Uses a queue, so that a long chain of references needs no stack.
class rule_compiler {
 public:
  rule_compiler(const value& root, const origin& from, rule_set& into)
      : documents_{root, from}, rules_{into} {}

  void run() {
    rule_for(documents_.root(), "#");
    for (; !pending_.empty(); pending_.pop_front()) fill(*pending_.front().target);
  }

 private:
  struct pending_rule {
    const value* source;
    rule* target;
    std::string place;
  };

  const value& source() const { return *pending_.front().source; }

  [[noreturn]] void refuse(std::string_view keyword, std::string_view cause,
                           std::string_view detail = {}) const {
    throw bad_schema{invalid_schema(fmt::format("{} {}", keyword, cause),
                                    fmt::format("{}/{}: {}", pending_.front().place, keyword,
                                                detail.empty() ? cause : detail))};
  }

  const rule* rule_for(const value& part, std::string place) {
    if (!part.is_object() && !part.is_bool()) {
      const std::string cause = "a schema must be an object or a boolean";
      throw bad_schema{invalid_schema(cause, place + ": " + cause)};
    }
    auto& known = compiled_[&part];
    if (known != nullptr) return known;
    if (rules_.all.size() == max_rules) throw bad_schema{invalid_schema("it has too many parts")};
    known = &rules_.all.emplace_back();
    constexpr std::size_t longest_place = 400;
    if (place.size() > longest_place) place.replace(0, place.size() - longest_place, "...");
    pending_.push_back({&part, known, std::move(place)});
    return known;
  }

  const rule* nested(const value& part, std::string_view keyword, std::string_view step = {}) {
    return rule_for(part, fmt::format("{}/{}{}{}", pending_.front().place, keyword,
                                      step.empty() ? "" : "/", step));
  }

  const value* field(std::string_view keyword, bool (value::*fits)() const,
                     std::string_view wanted) const {
    const auto* found = source().find(keyword);
    if (found != nullptr && !(found->*fits)()) refuse(keyword, fmt::format("must be {}", wanted));
    return found;
  }

  const value* string_at(std::string_view keyword) const {
    return field(keyword, &value::is_string, "a string");
  }

  std::span<const value::member> members_at(std::string_view keyword) const {
    const auto* found = field(keyword, &value::is_object, "an object");
    return found != nullptr ? found->members() : std::span<const value::member>{};
  }

  const rule* rule_at(std::string_view keyword, draft since = draft::v4) {
    const auto* found = draft_ >= since ? source().find(keyword) : nullptr;
    return found != nullptr ? nested(*found, keyword) : nullptr;
  }

  std::vector<const rule*> rules_at(std::string_view keyword) {
    std::vector<const rule*> all;
    if (const auto* list = field(keyword, &value::is_array, "an array")) {
      for (const auto& item : list->items()) {
        all.push_back(nested(item, keyword, std::to_string(all.size())));
      }
    }
    return all;
  }

  std::vector<std::string> names(const value& list, std::string_view keyword) const {
    if (!list.is_array() || !std::ranges::all_of(list.items(), &value::is_string)) {
      refuse(keyword, "must be an array of strings");
    }
    std::vector<std::string> all;
    for (const auto& item : list.items()) all.emplace_back(item.text());
    return all;
  }

  count_range range_at(std::string_view least, std::string_view most,
                       count_range unset = {}) const {
    const auto read = [this](std::string_view keyword, std::size_t otherwise) {
      const auto* found = field(keyword, &value::is_number, "a number");
      if (found == nullptr) return otherwise;
      const double count = found->to_double().value_or(-1);
      if (count < 0 || decimal{*found}.exponent < 0) refuse(keyword, "must be a whole number");
      return static_cast<std::size_t>(std::min(count, 1e18));
    };
    return {read(least, unset.least), read(most, unset.most)};
  }

  rule::pattern_ptr regex(std::string_view pattern, std::string_view keyword) const {
    auto compiled = std::make_shared<const RE2>(to_re2_syntax(pattern), RE2::Quiet);
    if (!compiled->ok())
      refuse(keyword, "is not an RE2 expression", "RE2 finds " + compiled->error());
    return compiled;
  }

  void fill(rule& target) {
    if (source().is_bool()) {
      target.never = !source().as_bool();
      return;
    }
    const auto& resource = documents_.resource_of(source());
    if (!resource.dialect) {
      refuse("$schema", "names none of the drafts 4, 6, 7, 2019-09 and 2020-12");
    }
    draft_ = *resource.dialect;
    warn_of_later_keywords();
    target.anchors = anchors_of(resource);
    fill_references(target);
    if (target.reference_only) return;
    fill_types(target);
    fill_numbers(target);
    fill_strings(target);
    fill_arrays(target);
    fill_objects(target);
    fill_dependencies(target, "dependencies");
    if (draft_ >= draft::v2019) {
      fill_dependencies(target, "dependentRequired");
      fill_dependencies(target, "dependentSchemas");
    }
    fill_combinations(target);
  }

  void warn(std::string text) const {
    constexpr std::size_t most = 20;
    auto& all = rules_.warnings;
    if (all.size() < most && std::ranges::count(all, text) == 0) all.push_back(std::move(text));
  }

  void warn_of_later_keywords() const {
    using enum draft;
    static constexpr std::array<std::pair<std::string_view, draft>, 13> introduced{
        {{"const", v6},
         {"contains", v6},
         {"propertyNames", v6},
         {"if", v7},
         {"dependentRequired", v2019},
         {"dependentSchemas", v2019},
         {"minContains", v2019},
         {"maxContains", v2019},
         {"unevaluatedItems", v2019},
         {"unevaluatedProperties", v2019},
         {"$recursiveRef", v2019},
         {"$dynamicRef", v2019},
         {"prefixItems", v2019}}};
    for (const auto& [keyword, since] : introduced) {
      if (draft_ < since && source().find(keyword) != nullptr) {
        warn(fmt::format("the keyword {} checks nothing, as $schema names a draft without it",
                         keyword));
      }
    }
  }

  const dynamic_anchors* anchors_of(const schema_resource& resource) {
    if (resource.dynamic_anchors.empty()) return nullptr;
    auto& known = anchors_[&resource];
    if (known != nullptr) return known;
    known = &rules_.anchors.emplace_back();
    for (const auto& [name, part] : resource.dynamic_anchors) {
      known->emplace(name, rule_for(*part, '#' + name));
    }
    return known;
  }

  void fill_references(rule& target) {
    const auto follow = [this](std::string_view keyword, const value& reference) {
      auto found = documents_.follow(source(), reference.text());
      if (!found) refuse(keyword, "names nothing in this schema", found.error().summary);
      return std::pair{rule_for(*found->part, std::string{reference.text()}),
                       found->dynamic_anchor};
    };
    if (const auto* reference = string_at("$ref")) {
      target.reference = follow("$ref", *reference).first;
      // Until 2019-09, keywords beside a reference have no effect.
      target.reference_only = draft_ <= draft::v7 || source().members().size() == 1;
    }
    if (draft_ <= draft::v7) return;
    for (const auto* keyword : {"$dynamicRef", "$recursiveRef"}) {
      const auto* reference = string_at(keyword);
      if (reference == nullptr) continue;
      if (target.dynamic_reference != nullptr) refuse(keyword, "cannot stand beside $dynamicRef");
      std::tie(target.dynamic_reference, target.dynamic_name) = follow(keyword, *reference);
    }
  }

  void fill_types(rule& target) const {
    if (const auto* type = source().find("type")) {
      for (const auto& name : names(type->is_array() ? *type : value::array{*type}, "type")) {
        const auto* found = std::ranges::find(type_names, name);
        if (found == type_names.end())
          refuse("type", "names no JSON type", fmt::format("there is no type {}", name));
        target.types.push_back(static_cast<json_type>(found - type_names.begin()));
      }
    }
    if (const auto* choices = field("enum", &value::is_array, "an array"))
      target.choices = *choices;
    if (const auto* constant = source().find("const"); constant != nullptr && draft_ >= draft::v6) {
      target.constant = *constant;
    }
  }

  void fill_bound(rule& target, std::string_view plain, std::string_view strict, bool upper) const {
    const auto* exclusive = source().find(strict);
    const bool is_flag = exclusive != nullptr && exclusive->is_bool();
    if (const auto* limit = field(plain, &value::is_number, "a number")) {
      target.bounds.push_back({*limit, upper, is_flag && exclusive->as_bool()});
    } else if (is_flag) {
      refuse(strict, fmt::format("needs {}", plain));
    }
    if (exclusive != nullptr && !is_flag) {
      target.bounds.push_back({*field(strict, &value::is_number, "a number"), upper, true});
    }
  }

  void fill_numbers(rule& target) const {
    fill_bound(target, "minimum", "exclusiveMinimum", false);
    fill_bound(target, "maximum", "exclusiveMaximum", true);
    if (const auto* divisor = field("multipleOf", &value::is_number, "a number")) {
      if (!std::is_gt(compare_numbers(*divisor, 0))) refuse("multipleOf", "must be above 0");
      if (decimal{*divisor}.digits.size() > max_divisor_digits) {
        refuse("multipleOf", fmt::format("may have at most {} digits", max_divisor_digits));
      }
      target.multiple_of = *divisor;
    }
  }

  void fill_strings(rule& target) const {
    target.length = range_at("minLength", "maxLength");
    if (const auto* pattern = string_at("pattern"))
      target.pattern = regex(pattern->text(), "pattern");
    if (const auto* format = string_at("format")) {
      target.format_name = format->text();
      target.format = find_format(format->text());
      static const RE2 of_openapi{"u?int(8|16|32|64)|float|double|decimal|byte|binary|password"};
      if (target.format == nullptr && !full_match(format->text(), of_openapi)) {
        warn(fmt::format("the format {} is not known, so it checks nothing", format->text()));
      }
    }
  }

  void fill_arrays(rule& target) {
    target.item_count = range_at("minItems", "maxItems");
    const auto* unique = field("uniqueItems", &value::is_bool, "a boolean");
    target.unique_items = unique != nullptr && unique->as_bool();
    const auto* items = source().find("items");
    const bool by_position = items != nullptr && items->is_array();
    if (by_position) target.leading_items = rules_at("items");
    target.other_items = rule_at(by_position ? "additionalItems" : "items");
    target.contains = rule_at("contains", draft::v6);
    if (draft_ <= draft::v7) return;
    if (source().find("prefixItems") != nullptr) {
      if (by_position) refuse("items", "must be one schema beside prefixItems");
      target.leading_items = rules_at("prefixItems");
      if (items == nullptr) target.other_items = rule_at("additionalItems");
    }
    target.contains_count = range_at("minContains", "maxContains", target.contains_count);
    target.contains_evaluates = draft_ >= draft::v2020;
    target.unevaluated_items = rule_at("unevaluatedItems");
  }

  void fill_objects(rule& target) {
    target.property_count = range_at("minProperties", "maxProperties");
    if (const auto* list = source().find("required")) target.required = names(*list, "required");
    for (const auto& each : members_at("properties")) {
      target.properties.emplace(each.key(), nested(each.content, "properties", each.key()));
    }
    for (const auto& each : members_at("patternProperties")) {
      target.pattern_properties.emplace_back(regex(each.key(), "patternProperties"),
                                             nested(each.content, "patternProperties", each.key()));
    }
    target.other_properties = rule_at("additionalProperties");
    target.property_names = rule_at("propertyNames", draft::v6);
    target.unevaluated_properties = rule_at("unevaluatedProperties", draft::v2019);
  }

  void fill_dependencies(rule& target, std::string_view keyword) {
    for (const auto& each : members_at(keyword)) {
      if (!each.content.is_array()) {
        target.dependent_rules.emplace_back(each.key(), nested(each.content, keyword, each.key()));
        continue;
      }
      for (auto& name : names(each.content, keyword)) {
        target.needed_properties.emplace_back(each.key(), std::move(name));
      }
    }
  }

  void fill_combinations(rule& target) {
    target.all_of = rules_at("allOf");
    target.any_of = rules_at("anyOf");
    target.one_of = rules_at("oneOf");
    target.negated = rule_at("not");
    target.condition = rule_at("if", draft::v7);
    target.then = rule_at("then", draft::v7);
    target.otherwise = rule_at("else", draft::v7);
  }

  documents documents_;
  rule_set& rules_;
  /// The draft of the schema object being compiled.
  draft draft_ = draft::unnamed;
  std::unordered_map<const schema_resource*, dynamic_anchors*> anchors_;
  std::unordered_map<const value*, rule*> compiled_;
  std::deque<pending_rule> pending_;
};

}  // namespace

result<schema> schema::compile(const value& document, const origin& from) {
  auto rules = std::make_shared<rule_set>();
  try {
    rule_compiler{document, from, *rules}.run();
  } catch (const bad_schema& problem) {
    return fail(problem.cause);
  }
  if (has_reference_cycle(*rules))
    return fail(invalid_schema("a $ref leads back to itself on the same value"));
  return schema{std::move(rules)};
}

const std::vector<std::string>& schema::warnings() const { return rules_->warnings; }

result<schema> schema::parse(std::string_view json_text, const origin& from) {
  const auto document = json::parse(json_text, json::depth_ceiling);
  if (!document) return fail(invalid_schema(document.error().summary));
  return compile(*document, from);
}

}  // namespace eddy::json_schema
