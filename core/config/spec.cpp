#include "core/config/spec.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

namespace eddy::config {
namespace {

value_type as_size(value_type type) {
  if (type.element) {
    auto collection = detail::collection_of(type.form, as_size(*type.element));
    collection.nullable = type.nullable;
    return collection;
  }
  type.name = "size";
  type.form = shape::size;
  return type;
}

void take_defaults(schema& declared, void* defaults);

void take_default(field& declared, void* defaults) {
  void* member = declared.member(defaults);
  if (!declared.rules.required) declared.default_text = declared.print(member, declared.rules);
  if (declared.type.nested && !declared.type.nullable) {
    // The outer struct's initializer may override the inner one's, so this use gets its own copy.
    auto inner = std::make_shared<schema>(declared.type.nested());
    take_defaults(*inner, member);
    declared.type.nested = [inner]() -> const schema& { return *inner; };
  }
}

void take_defaults(schema& declared, void* defaults) {
  for (auto& each : declared.fields) take_default(each, defaults);
  if (declared.value) take_default(*declared.value, defaults);
}

void verify(const schema& declared) {
  const auto refuse = [&](std::string_view name, std::string_view why) {
    throw std::logic_error{fmt::format("the spec of '{}': '{}' {}", declared.name, name, why)};
  };
  const auto declarations = [&](std::string_view name) {
    return std::ranges::count(declared.fields, name, &field::name);
  };
  for (const auto& each : declared.fields) {
    if (declared.value) refuse(each.name, "stands beside a whole value");
    if (declarations(each.name) > 1) refuse(each.name, "is declared twice");
  }
  for (const auto& name : declared.unsupported) {
    if (declarations(name) > 0) refuse(name, "is both a field and unsupported");
  }
  for (const auto& condition : declared.conditions) {
    const auto name = condition.field.substr(0, condition.field.find('.'));
    if (!name.empty() && !declared.value && declarations(name) == 0) refuse(name, "is not a field");
  }
}

}  // namespace

field_builder& field_builder::required() {
  rules_->required = true;
  return *this;
}

field_builder& field_builder::not_empty() {
  rules_->not_empty = true;
  return *this;
}

field_builder& field_builder::bytes() {
  rules_->bytes = true;
  return *this;
}

field_builder& field_builder::options(std::initializer_list<option> allowed) {
  rules_->options = allowed;
  return *this;
}

spec_base& spec_base::name(std::string_view text) {
  schema_.name = text;
  return *this;
}

spec_base& spec_base::summary(std::string_view text) {
  schema_.summary = text;
  return *this;
}

spec_base& spec_base::unsupported(std::initializer_list<std::string_view> names) {
  schema_.unsupported.insert(schema_.unsupported.end(), names.begin(), names.end());
  return *this;
}

spec_base& spec_base::example(config::example sample) {
  schema_.examples.push_back(std::move(sample));
  return *this;
}

field_builder spec_base::add_field(std::string_view name, std::string_view doc, accessor member,
                                   const erased_codec& codec) {
  auto& added = name.empty() ? schema_.value.emplace() : schema_.fields.emplace_back();
  added.name = name;
  added.doc = doc;
  added.type = codec.type();
  added.member = std::move(member);
  added.read = codec.read;
  added.print = codec.print;
  return field_builder{added.rules};
}

void spec_base::add_all(const schema& base, const accessor& to_base) {
  for (auto each : base.fields) {
    each.member = [to_base, inner = each.member](void* object) { return inner(to_base(object)); };
    schema_.fields.push_back(std::move(each));
  }
  for (auto each : base.conditions) {
    each.problem = [to_base, inner = each.problem](const void* object) {
      return inner(to_base(const_cast<void*>(object)));
    };
    schema_.conditions.push_back(std::move(each));
  }
  schema_.unsupported.insert(schema_.unsupported.end(), base.unsupported.begin(),
                             base.unsupported.end());
}

void spec_base::add_check(std::string_view field, decltype(condition::problem) problem) {
  schema_.conditions.push_back({std::string{field}, severity::error, std::move(problem)});
}

void spec_base::add_predicate(std::string_view field, severity level, std::string_view message,
                              std::function<bool(const void*)> holds) {
  auto problem = [message = std::string{message}, holds = std::move(holds)](const void* object) {
    return holds(object) ? std::nullopt : std::optional{message};
  };
  schema_.conditions.push_back({std::string{field}, level, std::move(problem)});
}

schema spec_base::finish(void* defaults) {
  verify(schema_);
  const auto apply_size_type = [](config::field& declared) {
    if (declared.rules.bytes) declared.type = as_size(std::move(declared.type));
  };
  std::ranges::for_each(schema_.fields, apply_size_type);
  if (schema_.value) apply_size_type(*schema_.value);
  take_defaults(schema_, defaults);
  return std::move(schema_);
}

}  // namespace eddy::config
