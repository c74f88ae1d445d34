#include "core/value/json_tape.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include <boost/endian/conversion.hpp>

namespace eddy::json {
namespace {

std::uint64_t prefix_of(std::string_view padded) {
  const auto bytes =
      boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(padded.data()));
  return padded.size() >= sizeof bytes ? bytes
                                       : bytes & ~(~std::uint64_t{0} >> (8 * padded.size()));
}

}  // namespace

std::pair<std::size_t, std::size_t> extent_of(const token* container) {
  const std::span all{container, container->next()};
  const auto first = std::ranges::find_if_not(all, &token::is_container);
  if (first == all.end()) return {};
  const auto last = std::ranges::find_if_not(all.rbegin(), all.rend(), &token::is_container);
  return {first->offset() - 1, last->offset() + last->length() + 1};
}

tape tape::copy_of(const token* container) const {
  const auto [from, to] = extent_of(container);
  return {{container, container->next()}, text.substr(from - base, to - from + padding), from};
}

void tape::sorted_keys(const token* object, key_stack& keys) const {
  const auto start = keys.size();
  keys.resize(start + object->count(), boost::container::default_init);
  const std::span own{keys.data() + start, object->count()};
  const auto* name = object + 1;
  for (auto& one : own) {
    one = {prefix_of(text_of(*name)), name};
    name = name[1].next();
  }

  bool may_repeat = false;
  // Among equal keys, the last comes first.
  const auto precedes = [&](const key& a, const key& b) {
    if (a.prefix != b.prefix) return a.prefix < b.prefix;
    const auto order = text_of(*a.name) <=> text_of(*b.name);
    may_repeat |= order == 0;
    return order == 0 ? a.name > b.name : order < 0;
  };
  std::ranges::sort(own, precedes);
  if (!may_repeat) return;
  const auto repeats = std::ranges::unique(own, {}, [&](key one) { return text_of(*one.name); });
  keys.resize(keys.size() - repeats.size());
}

}  // namespace eddy::json
