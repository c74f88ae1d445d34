#include "core/config/codec.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/config/units.hpp"

namespace eddy::config {
namespace {

constexpr std::string_view digits = "0123456789";

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

std::optional<bool> parse_bool(std::string_view text) {
  const auto word = ascii_lower(text);
  if (word == "true" || word == "yes" || word == "on") return true;
  if (word == "false" || word == "no" || word == "off") return false;
  return std::nullopt;
}

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  return number_from<Number>(without_plus(text));
}

bool may_be_echoed(const node& source) { return source.is_scalar() && !source.from_environment; }

bool within_bounds(const node& source, double value, shape form, context& ctx) {
  const auto refuse = [&](std::string_view side, double bound) {
    ctx.error(source, fmt::format("must be at {} {}", side, format_bound(bound, form)));
    return false;
  };
  const auto& rules = ctx.rules();
  if (rules.min && value < *rules.min) return refuse("least", *rules.min);
  if (rules.max && value > *rules.max) return refuse("most", *rules.max);
  return true;
}

template <class Wide>
bool read_wide(const node& source, Wide& out, Wide lowest, Wide highest, context& ctx) {
  if (source.is_null()) return true;
  const auto& rules = ctx.rules();
  const std::string_view text = source.text;
  const bool negative = text.starts_with('-');

  auto value = parse_number<Wide>(text);
  if (const auto size = rules.bytes ? parse_size(text) : std::nullopt) {
    if (std::in_range<Wide>(*size)) value = static_cast<Wide>(*size);
  }
  if (!value && !consists_of(text.substr(negative ? 1 : 0), digits)) {
    return rules.bytes ? ctx.mismatch(source, "a size", "write it like 1048576, 16MiB or 1MB")
                       : ctx.mismatch(source, "an integer");
  }

  // The field's own bounds are tighter than the type's, so they are checked first, even for a
  // number that overflows.
  const double beyond = negative ? -HUGE_VAL : HUGE_VAL;
  const auto form = rules.bytes ? shape::size : shape::integer;
  if (!within_bounds(source, value ? static_cast<double>(*value) : beyond, form, ctx)) return false;
  if (!value || *value < lowest || *value > highest) {
    ctx.error(source, negative ? fmt::format("must be at least {}", lowest)
                               : fmt::format("must be at most {}", highest));
    return false;
  }
  out = *value;
  return true;
}

/// Returns the option that `source` names. Reports an error and returns null if there is none.
const option* read_option(const node& source, context& ctx) {
  const auto& options = ctx.rules().options;
  const auto found = std::ranges::find(options, source.text, &option::name);
  if (source.is_scalar() && found != options.end()) return &*found;

  std::vector<std::string_view> names;
  names.reserve(options.size());
  for (const auto& allowed : options) names.emplace_back(allowed.name);
  if (may_be_echoed(source)) {
    ctx.error(source, unknown_name("option", source.text, names));
  } else {
    ctx.mismatch(source, fmt::format("one of {}", fmt::join(names, ", ")));
  }
  return nullptr;
}

/// Returns what the author of a malformed duration most likely meant.
std::optional<std::string> suggested_duration(std::string_view written) {
  auto text = ascii_lower(written);
  std::erase(text, ' ');
  if (parse_duration(text)) return text;
  if (consists_of(text, "0123456789.") && parse_duration(text + 's')) return text + 's';
  return std::nullopt;
}

}  // namespace

std::string format_bound(double bound, shape form) {
  if (form == shape::duration) return format_duration(duration{std::llround(bound)});
  if (form == shape::size) return format_size(static_cast<std::uint64_t>(bound));
  return form == shape::integer ? fmt::format("{:.0f}", bound) : fmt::to_string(bound);
}

namespace detail {

bool read_integer(const node& source, std::int64_t& out, std::int64_t lowest, std::int64_t highest,
                  context& ctx) {
  return read_wide(source, out, lowest, highest, ctx);
}

bool read_integer(const node& source, std::uint64_t& out, std::uint64_t lowest,
                  std::uint64_t highest, context& ctx) {
  return read_wide(source, out, lowest, highest, ctx);
}

std::string print_integer(std::int64_t value, const constraints& rules) {
  return value < 0 ? std::to_string(value)
                   : print_integer(static_cast<std::uint64_t>(value), rules);
}

std::string print_integer(std::uint64_t value, const constraints& rules) {
  return rules.bytes ? format_size(value) : std::to_string(value);
}

bool read_enum(const node& source, std::int64_t& out, context& ctx) {
  if (source.is_null()) return true;
  const auto* chosen = read_option(source, ctx);
  if (chosen != nullptr) out = chosen->value;
  return chosen != nullptr;
}

std::string print_enum(std::int64_t value, const constraints& rules) {
  const auto found = std::ranges::find(rules.options, value, &option::value);
  return found == rules.options.end() ? "" : codec<std::string>::print(found->name, rules);
}

bool read_children(const node& source, node_kind expected, context& ctx,
                   const std::function<bool(const node&, context&)>& read_child) {
  if (source.is_null()) return true;
  if (source.kind != expected) {
    if (expected == node_kind::map) {
      return ctx.mismatch(source, "a map", "write it as \"key: value\" lines");
    }
    return ctx.mismatch(source, "a list",
                        source.is_map() ? "write it as a list, with \"- \" before each item"
                                        : "write it as a list, in [brackets]");
  }
  bool valid = true;
  for (std::size_t index = 0; const auto& child : source.children) {
    auto inner = ctx.child(source.is_map() ? child.key : std::to_string(index++), ctx.rules());
    if (!read_child(child, inner)) valid = false;
  }
  return valid;
}

value_type collection_of(shape form, value_type element) {
  value_type collection{.name = (form == shape::list ? "list of " : "map of ") + element.name,
                        .form = form};
  collection.element = std::make_shared<const value_type>(std::move(element));
  return collection;
}

std::string print_collection(shape form, const std::vector<std::string>& items) {
  if (std::ranges::any_of(items, &std::string::empty)) return {};
  const auto joined = fmt::to_string(fmt::join(items, ", "));
  return form == shape::list ? '[' + joined + ']' : '{' + joined + '}';
}

}  // namespace detail

value_type codec<std::string>::type() { return {.name = "string", .form = shape::string}; }

bool codec<std::string>::read(const node& source, std::string& out, context& ctx) {
  if (source.is_null()) return true;
  if (!ctx.rules().options.empty() && read_option(source, ctx) == nullptr) return false;
  if (!source.is_scalar() && source.text.empty()) {
    return ctx.mismatch(source, "a string", "write one value, in quotes if it starts with [ or {");
  }
  out = source.text;
  return true;
}

std::string codec<std::string>::print(const std::string& value, const constraints& /*rules*/) {
  const auto lowered = ascii_lower(value);
  const bool bare = consists_of(lowered, "abcdefghijklmnopqrstuvwxyz0123456789_-./") &&
                    !value.starts_with('-') && lowered != "null" && !parse_bool(value) &&
                    !parse_number<double>(value);
  return bare ? value : fmt::format("{:?}", value);
}

value_type codec<bool>::type() { return {.name = "bool", .form = shape::boolean}; }

bool codec<bool>::read(const node& source, bool& out, context& ctx) {
  if (source.is_null()) return true;
  const auto value = parse_bool(source.text);
  if (!value) return ctx.mismatch(source, "true or false");
  out = *value;
  return true;
}

std::string codec<bool>::print(bool value, const constraints& /*rules*/) {
  return value ? "true" : "false";
}

value_type codec<double>::type() { return {.name = "number", .form = shape::number}; }

bool codec<double>::read(const node& source, double& out, context& ctx) {
  if (source.is_null()) return true;
  const auto value = parse_number<double>(source.text);
  if (!value) return ctx.mismatch(source, "a number");
  if (!within_bounds(source, *value, shape::number, ctx)) return false;
  out = *value;
  return true;
}

std::string codec<double>::print(double value, const constraints& /*rules*/) {
  return fmt::to_string(value);
}

value_type codec<duration>::type() { return {.name = "duration", .form = shape::duration}; }

bool codec<duration>::read(const node& source, duration& out, context& ctx) {
  if (source.is_null()) return true;
  const auto value = parse_duration(source.text);
  if (!value) {
    const auto meant = may_be_echoed(source) ? suggested_duration(source.text) : std::nullopt;
    return ctx.mismatch(source, "a duration",
                        "write " + meant.value_or("it like 500ms, 5s or 1h30m"));
  }
  if (*value < duration::zero()) {
    ctx.error(source, "must not be negative");
    return false;
  }
  const auto nanoseconds = static_cast<double>(value->count());
  if (!within_bounds(source, nanoseconds, shape::duration, ctx)) return false;
  out = *value;
  return true;
}

std::string codec<duration>::print(duration value, const constraints& /*rules*/) {
  return format_duration(value);
}

value_type codec<node>::type() { return {.name = "any"}; }

bool codec<node>::read(const node& source, node& out, context& /*ctx*/) {
  out = source;
  return true;
}

}  // namespace eddy::config
