#include "core/config/schema.hpp"

#include <algorithm>
#include <string_view>

#include "core/base/spelling.hpp"
#include "core/base/text.hpp"
#include "core/config/unsupported.hpp"

namespace eddy::config {
namespace {

bool is_empty(const node& value) { return value.text.empty() && value.children.empty(); }

bool read_field(const field& declared, const node& source, void* object, const context& parent) {
  auto ctx = parent.child(declared.name, declared.rules);
  const auto& type = declared.type;
  if (source.is_null() && declared.rules.required) {
    ctx.error(source, "needs a value");
    return false;
  }
  // Null keeps the default without asking the codec, unless the type gives it a meaning.
  const bool keeps_default = source.is_null() && !type.nullable && type.form != shape::object;
  if (!keeps_default && !declared.read(source, declared.member(object), ctx)) return false;
  if (declared.rules.not_empty && is_empty(source) && !(source.is_null() && type.nullable)) {
    ctx.error(source, "must not be empty");
    return false;
  }
  return true;
}

/// Reports an unknown key. Returns the field that the key probably misspells.
std::optional<std::string_view> report_unknown_field(const schema& declared, const node& entry,
                                                     const context& parent) {
  const auto ctx = parent.child(entry.key);
  std::vector<std::string_view> names;
  names.reserve(declared.fields.size());
  for (const auto& known : declared.fields) names.emplace_back(known.name);
  ctx.error_at_key(entry, "unknown field; " + suggest(entry.key, names));
  return nearest(entry.key, names);
}

bool read_fields(const schema& declared, const node& source, void* object, context& ctx) {
  // `drop: ""` and `-s output.drop=` mean the same as `drop: {}`.
  if (!source.is_map() && !source.is_blank()) {
    if (declared.fields.empty()) return ctx.mismatch(source, "no settings", "write {}");
    return ctx.mismatch(source, "a map of fields",
                        "write them like \"" + declared.fields.front().name + ": ...\"");
  }

  bool valid = true;
  std::vector<std::string_view> misspelt;
  for (const auto& entry : source.children) {
    const auto known = std::ranges::find(declared.fields, entry.key, &field::name);
    if (std::ranges::find(declared.unsupported, entry.key) != declared.unsupported.end()) {
      if (!check_unsupported(entry, ctx.child(entry.key))) valid = false;
    } else if (known == declared.fields.end()) {
      if (const auto meant = report_unknown_field(declared, entry, ctx)) misspelt.push_back(*meant);
      valid = false;
    } else if (!read_field(*known, entry, object, ctx)) {
      valid = false;
    }
  }
  for (const auto& known : declared.fields) {
    if (!known.rules.required || source.find(known.name) != nullptr) continue;
    if (std::ranges::find(misspelt, known.name) != misspelt.end()) continue;
    ctx.child(known.name).error_at_key(source, "is required");
    valid = false;
  }
  return valid;
}

/// Returns the position of the field at a dotted path. For a missing field, returns the position of
/// the enclosing map's key.
position position_of(const node& source, std::string_view path) {
  const node* reached = &source;
  for (const auto step : split_list(path, '.')) {
    const auto* next = reached->find(step);
    if (next == nullptr) return reached->key_where;
    reached = next;
  }
  return reached->is_map() ? reached->key_where : reached->where;
}

bool check_conditions(const schema& declared, const node& source, const void* object,
                      context& ctx) {
  bool valid = true;
  for (const auto& condition : declared.conditions) {
    auto message = condition.problem(object);
    if (!message) continue;
    auto where = position_of(source, condition.field);
    auto path = join_path(ctx.path(), condition.field);
    if (condition.level == severity::warning) {
      ctx.problems().warning(where, std::move(path), std::move(*message));
    } else {
      ctx.problems().error(where, std::move(path), std::move(*message));
      valid = false;
    }
  }
  return valid;
}

}  // namespace

schema::schema() = default;
schema::schema(const schema& other) = default;
schema::schema(schema&& other) noexcept = default;
schema::~schema() = default;

bool read_object(const schema& declared, const node& source, void* object, context& ctx) {
  const bool parsed = declared.value ? read_field(*declared.value, source, object, ctx)
                                     : read_fields(declared, source, object, ctx);
  return parsed && check_conditions(declared, source, object, ctx);
}

}  // namespace eddy::config
