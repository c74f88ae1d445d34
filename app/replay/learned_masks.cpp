#include "app/replay/learned_masks.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "plugins/lib/compare/field_name.hpp"
#include "plugins/lib/compare/masked_text.hpp"

namespace eddy::app {
namespace {

bool has_field(const std::set<std::string>& paths, std::string_view name,
               const std::optional<std::string>& path) {
  const auto own = compare::normal_path(name);
  if (!path) {
    return std::ranges::any_of(
        paths, [&](const std::string& one) { return one == own || one.ends_with('.' + own); });
  }
  // A name that is hidden at the top is hidden at any depth, as in `redact.fields`.
  const bool is_word = !own.empty() && own != "*";
  return (is_word && paths.contains(own)) || paths.contains(compare::normal_path(*path));
}

/// Calls `visit` with each value of a reply's headers and JSON body, and the path of its field.
template <class Visit>
void each_field(const value& content, const std::string& path, const Visit& visit) {
  visit(content, path);
  for (const auto& item : content.items()) each_field(item, path, visit);
  for (const auto& member : content.members())
    each_field(member.content, concatenate({path, ".", member.key()}), visit);
}

template <class Visit>
void each_field(const compare::reply& response, const Visit& visit) {
  each_field(member_of(response.document, "headers"), "headers", visit);
  if (response.body_form == compare::reply::form::json)
    each_field(member_of(response.document, "body"), "body", visit);
}

std::set<std::string> partly_masked_in(const compare::reply& recorded) {
  std::set<std::string> fields;
  if (recorded.hidden.empty()) return fields;
  each_field(recorded, [&](const value& content, const std::string& path) {
    if (content.text() == redaction::mask_text || compare::count_masks(content.text()) == 0) return;
    if (auto field = compare::normal_path(path); recorded.hidden.contains(field))
      fields.insert(std::move(field));
  });
  return fields;
}

/// Drops the first step, which is `body`, `headers` or `trailers`.
std::string within_part(const std::string& field) {
  const auto dot = field.find('.');
  return dot == std::string::npos ? "" : field.substr(dot + 1);
}

/// An ID, or a whole body, names no field at another place.
bool ends_in_name(const std::string& field) {
  return compare::last_step(field) != "*" && !within_part(field).empty();
}

}  // namespace

void learned_masks::apply(const std::string& endpoint, const compare::reply& recorded,
                          redaction::rules& rules) {
  constexpr std::size_t max_at_endpoint = 200;
  constexpr std::size_t max_in_all = 50'000;
  const auto known = by_endpoint_.find(endpoint);
  auto paths = known != by_endpoint_.end() ? known->second : std::set<std::string>{};
  const auto partly_masked = partly_masked_in(recorded);
  for (const auto& field : partly_masked) paths.erase(within_part(field));
  for (const auto& field : recorded.hidden) {
    const bool is_partly_masked = partly_masked.contains(field);
    if ((is_partly_masked || ends_in_name(field)) && names_.size() < max_in_all)
      names_[compare::last_step(field)] |= is_partly_masked;
    if (is_partly_masked) continue;
    const auto [path, is_new] = paths.insert(within_part(field));
    if (!is_new || paths.size() > max_at_endpoint || count_ == max_in_all) continue;
    by_endpoint_[endpoint].insert(*path);
    ++count_;
  }
  // A processor may have masked a field before the tap saw it. The record does not list those.
  each_field(recorded, [&](const value& content, const std::string& path) {
    if (content.text() != redaction::mask_text || names_.size() >= max_in_all) return;
    if (const auto field = compare::normal_path(path); ends_in_name(field))
      names_.try_emplace(compare::last_step(field), false);
  });
  rules.also_lists = nullptr;
  if (paths.empty()) return;
  rules.also_lists = [all = std::move(paths)](std::string_view name, const auto& path) {
    return has_field(all, name, path);
  };
}

std::set<const value*> learned_masks::withheld(const compare::reply& live,
                                               const compare::reply& recorded) const {
  std::set<const value*> values;
  if (!live.is_live) return values;
  std::map<std::string, std::size_t> recorded_masks;
  each_field(recorded, [&](const value& content, const std::string& path) {
    auto& most = recorded_masks[compare::normal_path(path)];
    most = std::max(most, compare::count_masks(content.text()));
  });
  const auto is_withheld = [&](const value& content, const std::string& field) {
    const auto name = names_.find(compare::last_step(field));
    const auto masks = recorded_masks.find(field);
    const auto own_masks = compare::count_masks(content.text());
    const bool is_partly_masked =
        (name != names_.end() && name->second) || recorded.hidden.contains(field);
    if (masks == recorded_masks.end()) return name != names_.end() || is_partly_masked;
    // A value with fewer masks than the record's may show what was hidden there.
    if (own_masks < masks->second) return !content.is_null();
    return is_partly_masked && content.is_string() && own_masks == 0;
  };
  each_field(live, [&](const value& content, const std::string& path) {
    if (values.contains(&content) || !is_withheld(content, compare::normal_path(path))) return;
    each_field(content, path,
               [&](const value& inner, const std::string&) { values.insert(&inner); });
  });
  return values;
}

}  // namespace eddy::app
