#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "core/base/time.hpp"
#include "core/config/context.hpp"
#include "core/config/schema.hpp"

namespace eddy::config {

/// Specialise this to let fields have the type `M`:
///
///     static value_type type();
///     static bool read(const node&, M& out, context&);         // reports why it returns false
///     static std::string print(const M&, const constraints&);  // optional: a default, as YAML
///
/// `out` holds the default on entry.
template <class M>
struct codec;

/// Reads `source` into `out`. Returns false if `out` must not be used.
///
/// A value that holds an unset variable cannot be checked, and returns false without reporting an
/// error. Ask the diagnostics whether a config passes lint.
template <class M>
bool read(const node& source, M& out, context& ctx) {
  return source.unset.empty() && codec<M>::read(source, out, ctx);
}

/// Reads a map's entry, with its key added to the path.
template <class M>
bool read_entry(const node& entry, M& out, const context& parent) {
  auto ctx = parent.child(entry.key);
  return config::read(entry, out, ctx);
}

/// Returns `value` as one line of YAML, or an empty string if its codec has no `print`.
template <class M>
std::string print(const M& value, const constraints& rules) {
  if constexpr (requires { codec<M>::print(value, rules); }) {
    return codec<M>::print(value, rules);
  } else {
    return {};
  }
}

namespace detail {

bool read_integer(const node& source, std::int64_t& out, std::int64_t lowest, std::int64_t highest,
                  context& ctx);
bool read_integer(const node& source, std::uint64_t& out, std::uint64_t lowest,
                  std::uint64_t highest, context& ctx);
std::string print_integer(std::int64_t value, const constraints& rules);
std::string print_integer(std::uint64_t value, const constraints& rules);

bool read_enum(const node& source, std::int64_t& out, context& ctx);
std::string print_enum(std::int64_t value, const constraints& rules);

/// Checks that `source` is of the kind `expected`, then reads every child, even after a failure.
bool read_children(const node& source, node_kind expected, context& ctx,
                   const std::function<bool(const node&, context&)>& read_child);
value_type collection_of(shape form, value_type element);
std::string print_collection(shape form, const std::vector<std::string>& items);

}  // namespace detail

/// Accepts any scalar.
template <>
struct codec<std::string> {
  static value_type type();
  static bool read(const node& source, std::string& out, context& ctx);
  static std::string print(const std::string& value, const constraints& rules);
};

template <>
struct codec<bool> {
  static value_type type();
  static bool read(const node& source, bool& out, context& ctx);
  static std::string print(bool value, const constraints& rules);
};

template <>
struct codec<double> {
  static value_type type();
  static bool read(const node& source, double& out, context& ctx);
  static std::string print(double value, const constraints& rules);
};

template <>
struct codec<duration> {
  static value_type type();
  static bool read(const node& source, duration& out, context& ctx);
  static std::string print(duration value, const constraints& rules);
};

/// Accepts any node, and keeps it unparsed.
template <>
struct codec<node> {
  static value_type type();
  static bool read(const node& source, node& out, context& ctx);
};

template <std::integral M>
struct codec<M> {
  using wide = std::conditional_t<std::is_signed_v<M>, std::int64_t, std::uint64_t>;

  static value_type type() { return {.name = "integer", .form = shape::integer}; }

  static bool read(const node& source, M& out, context& ctx) {
    using range = std::numeric_limits<M>;
    wide value{out};
    if (!detail::read_integer(source, value, range::min(), range::max(), ctx)) return false;
    out = static_cast<M>(value);
    return true;
  }

  static std::string print(M value, const constraints& rules) {
    return detail::print_integer(wide{value}, rules);
  }
};

/// An enum's names come from the field's `options`.
template <class M>
  requires std::is_enum_v<M>
struct codec<M> {
  static value_type type() { return codec<std::string>::type(); }

  static bool read(const node& source, M& out, context& ctx) {
    auto value = static_cast<std::int64_t>(out);
    if (!detail::read_enum(source, value, ctx)) return false;
    out = static_cast<M>(value);
    return true;
  }

  static std::string print(M value, const constraints& rules) {
    return detail::print_enum(static_cast<std::int64_t>(value), rules);
  }
};

template <class M>
struct codec<std::optional<M>> {
  static value_type type() {
    auto inner = codec<M>::type();
    inner.nullable = true;
    return inner;
  }

  static bool read(const node& source, std::optional<M>& out, context& ctx) {
    // Bento writes "no duration" as an empty string.
    if (std::is_same_v<M, duration> ? source.is_blank() : source.is_null()) {
      out.reset();
      return true;
    }
    if (!out) out.emplace();
    return config::read(source, *out, ctx);
  }

  static std::string print(const std::optional<M>& value, const constraints& rules) {
    return value ? config::print(*value, rules) : std::string{};
  }
};

/// An optional field that takes only a pointer while it is unset. It suits a large one that is
/// seldom set, in a struct that has many copies.
template <class M>
struct codec<std::shared_ptr<const M>> {
  static value_type type() { return codec<std::optional<M>>::type(); }

  static bool read(const node& source, std::shared_ptr<const M>& out, context& ctx) {
    auto own = out ? std::optional{*out} : std::nullopt;
    const bool valid = codec<std::optional<M>>::read(source, own, ctx);
    out = own ? std::make_shared<const M>(std::move(*own)) : nullptr;
    return valid;
  }
};

template <class M>
struct codec<std::vector<M>> {
  static value_type type() { return detail::collection_of(shape::list, codec<M>::type()); }

  static bool read(const node& source, std::vector<M>& out, context& ctx) {
    if (!source.is_null()) out.clear();
    return detail::read_children(source, node_kind::list, ctx, [&](const node& item, context& at) {
      return config::read(item, out.emplace_back(), at);
    });
  }

  static std::string print(const std::vector<M>& value, const constraints& rules) {
    std::vector<std::string> items;
    items.reserve(value.size());
    for (const auto& item : value) items.push_back(config::print(item, rules));
    return detail::print_collection(shape::list, items);
  }
};

/// A map in written order. A configured map replaces the default and is not merged with it.
template <class M>
struct codec<std::vector<std::pair<std::string, M>>> {
  using entries = std::vector<std::pair<std::string, M>>;

  static value_type type() { return detail::collection_of(shape::map, codec<M>::type()); }

  static bool read(const node& source, entries& out, context& ctx) {
    if (!source.is_null()) out.clear();
    return detail::read_children(source, node_kind::map, ctx, [&](const node& entry, context& at) {
      auto& [key, item] = out.emplace_back();
      key = entry.key;
      return config::read(entry, item, at);
    });
  }

  static std::string print(const entries& value, const constraints& rules) {
    std::vector<std::string> items;
    items.reserve(value.size());
    for (const auto& [key, item] : value) {
      items.push_back(config::print(key, rules) + ": " + config::print(item, rules));
    }
    return detail::print_collection(shape::map, items);
  }
};

}  // namespace eddy::config
