#include "core/redaction/field_paths.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::redaction {
namespace {

/// Removes and returns the first step of `a.b` or `a[b]`. The step of `[]` is empty.
std::string_view take_step(std::string_view& path) {
  if (path.starts_with('.') || path.starts_with('[')) path.remove_prefix(1);
  std::size_t length = 0;
  while (length < path.size() && path[length] != '.' && path[length] != '[') ++length;
  auto name = take_front(path, length);
  if (name.ends_with(']')) name.remove_suffix(1);
  return name;
}

bool is_one_step(std::string_view name) {
  static constexpr auto separates = [] {
    std::array<bool, 256> table{};
    table['.'] = table['['] = table[']'] = true;
    return table;
  }();
  unsigned found = 0;
  for (const unsigned char c : name) found |= static_cast<unsigned>(separates[c]);
  return found == 0;
}

/// Underscores at the ends count, since `_id` and `id` are different fields.
bool is_same_name(std::string_view a, std::string_view b) {
  const auto skip_underscores = [](std::string_view& rest) {
    if (const auto next = rest.find_first_not_of('_'); next != std::string_view::npos) {
      rest.remove_prefix(next);
    }
  };
  while (!a.empty() && !b.empty()) {
    if (ascii_lower(a.front()) != ascii_lower(b.front())) return false;
    a.remove_prefix(1);
    b.remove_prefix(1);
    skip_underscores(a);
    skip_underscores(b);
  }
  return a.empty() && b.empty();
}

/// Names that are the same have the same bit, so most others need no comparison.
std::uint64_t filter_bit(std::string_view name) {
  if (name.empty()) return 1;
  const auto code = [](char c) -> unsigned { return static_cast<unsigned char>(ascii_lower(c)); };
  return std::uint64_t{1} << ((code(name.front()) * 27 + code(name.back())) % 64);
}

void add_once(field_paths::progress& to, std::uint32_t step) {
  if (std::ranges::find(to, step) == to.end()) to.push_back(step);
}

std::string latin1_to_utf8(std::string_view bytes) {
  std::string text;
  for (const unsigned char c : bytes) utf8::append(text, c);
  return text;
}

}  // namespace

bool field_paths::step::accepts(std::string_view other) const {
  if (!unicode) return is_same_name(name, other) || name == "*";
  if (is_ascii(other)) return false;
  return full_match(is_utf8(other) ? std::string{other} : latin1_to_utf8(other), *unicode);
}

void field_paths::add(std::string_view path) {
  if (path.starts_with("$.")) path.remove_prefix(2);
  std::vector<step> added;
  for (auto rest = trim(path); !rest.empty();) {
    const bool bracketed = rest.starts_with('[');
    step next{std::string{take_step(rest)}};
    if (next.name.empty() && bracketed) next.name = "*";
    if (next.name.empty() || (next.name.size() > 1 && next.name.find('*') != std::string::npos)) {
      throw std::invalid_argument{"each step of a path is a whole name or *, as in items.*.iban"};
    }
    if (!is_ascii(next.name)) {
      next.unicode = std::make_shared<const RE2>("(?i)" + RE2::QuoteMeta(next.name), RE2::Quiet);
    }
    added.push_back(std::move(next));
  }
  if (added.empty()) throw std::invalid_argument{"expected a name, or a path such as card.number"};
  added.back().last = true;
  if (added.size() > 1) starts_.push_back(static_cast<std::uint32_t>(steps_.size()));
  if (const auto& only = added.front(); added.size() == 1) {
    bare_filter_ |= only.unicode || only.name == "*" ? ~std::uint64_t{0} : filter_bit(only.name);
  }
  auto& into = added.size() > 1 ? steps_ : bare_;
  into.insert(into.end(), added.begin(), added.end());
}

void field_paths::begin(progress& at) const {
  for (const auto start : starts_) add_once(at, start);
}

bool field_paths::advance(progress& at, std::string_view name, bool is_item) const {
  if (at.empty()) return false;
  bool listed = false;
  progress next;
  for (const auto index : at) {
    // A path may leave out an index, unless it has a wildcard in that place.
    const bool starts = index == 0 || steps_[index - 1].last;
    if (is_item && (starts || steps_[index].name != "*")) add_once(next, index);
    if (!steps_[index].accepts(name)) continue;
    listed |= steps_[index].last;
    if (!steps_[index].last) add_once(next, index + 1);
  }
  at = std::move(next);
  return listed;
}

bool field_paths::is_bare(std::string_view name) const {
  return (bare_filter_ & filter_bit(name)) != 0 &&
         std::ranges::any_of(bare_, [name](const step& one) { return one.accepts(name); });
}

bool field_paths::enter(progress& at, std::string_view name) const {
  // Most names are one step, outside any path.
  if (at.empty() && is_one_step(name)) return is_bare(name);
  do {
    const auto one = take_step(name);
    const bool is_item = !at.empty() && std::ranges::all_of(one, is_digit);
    if (advance(at, one, is_item) || is_bare(one)) return true;
  } while (!name.empty());
  return false;
}

bool field_paths::enter_item(progress& at, std::size_t index) const {
  return !at.empty() && advance(at, std::to_string(index), true);
}

void field_paths::skip_wildcards(progress& at) const {
  for (const auto index : progress{at}) {
    if (steps_[index].name == "*" && !steps_[index].last) add_once(at, index + 1);
  }
}

bool field_paths::may_list(std::string_view name) const {
  // Any step but a wildcard counts, since `tags.*` lists what is under `tags`.
  return std::ranges::any_of(
      steps_, [name](const step& one) { return one.name != "*" && one.accepts(name); });
}

}  // namespace eddy::redaction
