#include "core/value/value.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <ctime>
#include <limits>
#include <mutex>
#include <stdexcept>

#include <fmt/compile.h>

#include "core/base/number_text.hpp"
#include "core/value/json.hpp"
#include "core/value/json_tape.hpp"
#include "core/value/prefetching.hpp"

namespace eddy {
namespace {

static_assert(sizeof(value) == 24, "copy_bits and inline_capacity assume no padding");
static_assert(std::numeric_limits<long double>::digits >= 64, "integers must widen exactly");

/// Rounds to zero or to infinity where `from_chars` would only say "out of range".
double read_numeral(std::string_view text) {
  if (const auto number = number_from<double>(text)) return *number;
  return std::strtod(std::string{text}.c_str(), nullptr);
}

long double widen(const value& number) {
  switch (number.type()) {
    case value::kind::integer:
      return static_cast<long double>(number.as_integer());
    case value::kind::unsigned_integer:
      return static_cast<long double>(number.as_unsigned());
    case value::kind::real:
      return number.as_real();
    default:
      return read_numeral(number.text());
  }
}

/// Compares keys by hand. They are short and mostly differ in the first byte, so a call to `memcmp`
/// would cost more.
inline bool precedes(std::string_view a, std::string_view b) {
  const auto [x, y] = std::ranges::mismatch(a, b);
  if (x == a.end() || y == b.end()) return y != b.end();
  return static_cast<unsigned char>(*x) < static_cast<unsigned char>(*y);
}

constexpr auto in_order = [](const value::member& a, const value::member& b) {
  return precedes(a.key(), b.key());
};

template <class Members>
auto lower_bound_of(Members& members, std::string_view key) {
  return std::ranges::partition_point(members,
                                      [key](const auto& one) { return precedes(one.key(), key); });
}

/// Sorts stably and drops all but the last member of each key.
void normalize(value::object& members) {
  const auto misplaced = [](const auto& a, const auto& b) { return !in_order(a, b); };
  const auto last_in_order = std::ranges::adjacent_find(members, misplaced);
  if (last_in_order == members.end()) return;

  if (members.size() > 16) {
    std::ranges::stable_sort(members, in_order);
  } else {
    // `std::stable_sort` allocates, which costs more than sorting a typical object by insertion.
    for (auto next = last_in_order + 1; next != members.end(); ++next) {
      for (auto at = next; at != members.begin() && in_order(*at, at[-1]); --at) swap(*at, at[-1]);
    }
  }
  const auto dropped =
      std::ranges::unique(members.rbegin(), members.rend(), {}, &value::member::key);
  members.erase(members.begin(), dropped.begin().base());
}

/// Copies up to 32 bytes as two overlapping blocks, which is several times faster than calling
/// `memcpy` with a variable size.
template <std::size_t Block = 16>
void copy_short(std::string_view text, char* to) {
  if (text.size() >= Block) {
    std::memcpy(to, text.data(), Block);
    std::memcpy(to + text.size() - Block, text.data() + text.size() - Block, Block);
  } else if constexpr (Block > 1) {
    copy_short<Block / 2>(text, to);
  }
}

std::size_t key_weight(std::string_view key) { return key.size() + 3; }

std::string rfc3339(timestamp moment) {
  const std::time_t local = moment.seconds + moment.offset_seconds;
  std::tm parts{};
  gmtime_r(&local, &parts);
  auto text =
      fmt::format(FMT_COMPILE("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}"), parts.tm_year + 1900,
                  parts.tm_mon + 1, parts.tm_mday, parts.tm_hour, parts.tm_min, parts.tm_sec);
  if (moment.nanoseconds != 0) {
    text += fmt::format(FMT_COMPILE(".{:09}"), moment.nanoseconds);
    text.erase(text.find_last_not_of('0') + 1);
  }
  if (moment.offset_seconds == 0) return std::move(text) + 'Z';
  const auto minutes = std::abs(moment.offset_seconds) / 60;
  return fmt::format("{}{}{:02}:{:02}", text, moment.offset_seconds < 0 ? '-' : '+', minutes / 60,
                     minutes % 60);
}

}  // namespace

struct value::deferred_node : node {
  json::tape source;
  /// What was charged for the tape, and for the items until they are built.
  std::size_t tape_memory;
  std::size_t item_memory;
  std::once_flag building;
  value built;
};

inline void value::node::include(const value& part) {
  if (part.depth() >= max_depth) throw std::length_error{"a value is nested too deeply"};
  depth = std::max(depth, static_cast<std::uint16_t>(part.depth() + 1));
  weight += part.weight();
}

value::value(double number) : kind_{kind::real} {
  if (!std::isfinite(number)) throw std::domain_error{"a value must be a finite number"};
  store(number);
}

// `storage_` is smaller than a timestamp, but only the trailing padding is left out.
value::value(timestamp moment) : kind_{kind::timestamp} {
  static_assert(offsetof(timestamp, abbreviation) + sizeof moment.abbreviation == inline_capacity);
  std::memcpy(storage_, &moment, inline_capacity);
}

timestamp value::as_timestamp() const {
  timestamp moment;
  std::memcpy(static_cast<void*>(&moment), storage_, inline_capacity);
  return moment;
}

value::value(kind type, std::string_view text) : kind_{type} {
  if (text.size() <= inline_capacity) {
    copy_short(text, storage_);
    length_ = static_cast<std::uint8_t>(text.size());
    return;
  }
  value_meter::add(sizeof(node) + text.size());
  auto* fresh = new (::operator new(sizeof(node) + text.size())) node;
  fresh->weight += text.copy(reinterpret_cast<char*>(fresh + 1), text.size());
  own(fresh);
}

// Delegating makes the destructor run, and free the node, if `include` throws.
value::value(array items) : value{} {
  value_meter::add(sizeof(array_node));
  auto* fresh = new array_node{{.depth = 1}, std::move(items)};
  kind_ = kind::array;
  own(fresh);
  for (const auto& item : fresh->parts) fresh->include(item);
}

value::value(object members) : value{} {
  normalize(members);
  *this = from_sorted(std::move(members));
}

value value::from_sorted(object members) {
  value_meter::add(sizeof(object_node));
  auto* fresh = new object_node{{.depth = 1}, std::move(members)};
  value made;
  made.kind_ = kind::object;
  made.own(fresh);
  for (const auto& part : fresh->parts) {
    fresh->include(part.content);
    fresh->weight += key_weight(part.key());
  }
  return made;
}

value value::numeral(std::string_view text) {
  std::int64_t small = 0;
  const auto [end, problem] = std::from_chars(text.begin(), text.end(), small);
  if (end == text.end() && text != "-0") {
    if (problem == std::errc{}) return small;
    if (const auto large = number_from<std::uint64_t>(text)) return *large;
  }
  return {kind::numeral, text};
}

value value::deferred(json::tape array, std::size_t memory) {
  const auto tape_memory = sizeof(deferred_node) + array.text.size();
  value_meter::add(tape_memory + memory);
  const auto depth = static_cast<std::uint16_t>(array.tokens.front().depth());
  const auto weight = array.text.size() - json::tape::padding;
  value made;
  made.own(new deferred_node{
      {.depth = depth, .deferred = true, .weight = weight}, std::move(array), tape_memory, memory});
  made.kind_ = kind::array;
  return made;
}

const json::tape* value::tape() const {
  return is_array() && heap()->deferred ? &static_cast<deferred_node*>(heap())->source : nullptr;
}

std::span<const value> value::deferred_items() const {
  auto& held = *static_cast<deferred_node*>(heap());
  std::call_once(held.building, [&] {
    const value_meter::pause paid_for;
    held.built = json::build(held.source);
    held.item_memory = 0;
  });
  return held.built.items();
}

void value::own(node* fresh) {
  store(fresh);
  length_ = heap_mark;
}

void value::release() noexcept {
  node* held = heap();
  // A sole owner cannot race with anyone, so it skips the locked instruction.
  if (held->owners.load(std::memory_order_acquire) != 1 &&
      held->owners.fetch_sub(1, std::memory_order_acq_rel) != 1) {
    return;
  }
  if (held->deferred) {
    const auto* list = static_cast<deferred_node*>(held);
    value_meter::remove(list->tape_memory + list->item_memory);
    delete list;
  } else if (is_array()) {
    auto* list = static_cast<array_node*>(held);
    for (std::span rest{list->parts}; rest.size() > prefetching::min_items;
         rest = rest.subspan(1)) {
      prefetch(rest);
      rest.front() = {};
    }
    value_meter::remove(sizeof(array_node));
    delete list;
  } else if (is_object()) {
    value_meter::remove(sizeof(object_node));
    delete static_cast<object_node*>(held);
  } else {
    value_meter::remove(sizeof(node) + held->weight - min_weight);
    ::operator delete(held);
  }
}

template <class Node>
Node& value::unshared() {
  if (heap()->deferred) [[unlikely]] {
    deferred_items();
    *this = static_cast<deferred_node*>(heap())->built;
  }
  auto* held = static_cast<Node*>(heap());
  if (held->owners.load(std::memory_order_acquire) == 1) return *held;
  value_meter::add(sizeof(Node));
  auto* fresh = new Node{{.depth = held->depth, .weight = held->weight}, held->parts};
  release();
  own(fresh);
  return *fresh;
}

bool value::is_long_integer() const {
  return kind_ == kind::numeral && text().find_first_of(".eE") == std::string_view::npos &&
         text() != "-0";
}

std::optional<double> value::to_double() const {
  if (!is_number()) return std::nullopt;
  const auto number = static_cast<double>(widen(*this));
  return std::isfinite(number) ? std::optional{number} : std::nullopt;
}

const value* value::find(std::string_view key) const {
  const auto all = members();
  const auto place = lower_bound_of(all, key);
  return place != all.end() && place->key() == key ? &place->content : nullptr;
}

void value::set(std::string_view key, value content) {
  auto& held = unshared<object_node>();
  held.include(content);
  const auto place = lower_bound_of(held.parts, key);
  if (place != held.parts.end() && place->key() == key) {
    held.weight -= place->content.weight();
    place->content = std::move(content);
  } else {
    held.weight += key_weight(key);
    held.parts.insert(place, member{key, std::move(content)});
  }
}

void value::erase(std::string_view key) {
  if (find(key) == nullptr) return;
  auto& held = unshared<object_node>();
  const auto place = lower_bound_of(held.parts, key);
  held.weight -= key_weight(key) + place->content.weight();
  held.parts.erase(place);
}

value value::take(std::string_view key) {
  if (find(key) == nullptr) return {};
  auto& held = unshared<object_node>();
  auto& content = lower_bound_of(held.parts, key)->content;
  held.weight -= content.weight() - min_weight;
  return std::move(content);
}

void value::set(std::size_t index, value item) {
  auto& held = unshared<array_node>();
  held.include(item);
  held.weight -= held.parts[index].weight();
  held.parts[index] = std::move(item);
}

void value::erase(std::size_t index) {
  auto& held = unshared<array_node>();
  held.weight -= held.parts[index].weight();
  held.parts.erase(held.parts.begin() + static_cast<std::ptrdiff_t>(index));
}

value value::take(std::size_t index) {
  auto& held = unshared<array_node>();
  held.weight -= held.parts[index].weight() - min_weight;
  return std::move(held.parts[index]);
}

void value::push_back(value item) {
  auto& held = unshared<array_node>();
  held.include(item);
  held.parts.push_back(std::move(item));
}

void value::prefetch(std::span<const value> items) {
  static constexpr std::size_t max_members = 8;
  const auto members_of = [](const value& item) {
    return item.members().first(std::min(item.members().size(), max_members));
  };
  // Each step follows one more pointer, through memory that the step above it prefetched a few
  // items ago.
  if (items[12].on_heap()) __builtin_prefetch(items[12].heap());
  for (const auto& one : members_of(items[8])) __builtin_prefetch(&one);
  for (const auto& one : members_of(items[4])) {
    if (one.content.on_heap()) __builtin_prefetch(one.content.heap());
  }
  for (const auto& one : members_of(items[2])) {
    if (one.content.tape() == nullptr) __builtin_prefetch(one.content.items().data());
  }
}

bool operator==(const value& a, const value& b) {
  if (a.is_number() && b.is_number()) return std::is_eq(compare_numbers(a, b));
  if (a.is_text() && b.is_text()) return a.text() == b.text();
  if (a.type() != b.type()) return false;
  switch (a.type()) {
    case value::kind::boolean:
      return a.as_bool() == b.as_bool();
    case value::kind::timestamp:
      return a.as_timestamp().seconds == b.as_timestamp().seconds &&
             a.as_timestamp().nanoseconds == b.as_timestamp().nanoseconds;
    case value::kind::array:
      return std::ranges::equal(a.items(), b.items());
    case value::kind::object:
      return std::ranges::equal(a.members(), b.members(), [](const auto& x, const auto& y) {
        return x.key() == y.key() && x.content == y.content;
      });
    default:
      return true;
  }
}

value numeral_to_double(const value& number) {
  if (number.type() != value::kind::numeral || number.is_long_integer()) return number;
  const auto real = number.to_double();
  return real ? *real : number;
}

std::partial_ordering compare_numbers(const value& a, const value& b) {
  if (a.type() == value::kind::integer && b.type() == value::kind::integer) {
    return a.as_integer() <=> b.as_integer();
  }
  // An integer too long for 64 bits is larger in magnitude than any shorter one, even if both round
  // to the same floating-point number.
  const auto is_integer = [](const value& number) {
    return number.type() <= value::kind::unsigned_integer || number.is_long_integer();
  };
  if ((a.is_long_integer() || b.is_long_integer()) && is_integer(a) && is_integer(b)) {
    const bool negative = widen(a) < 0;
    if (negative == (widen(b) < 0)) {
      const auto by_magnitude =
          std::pair{a.text().size(), a.text()} <=> std::pair{b.text().size(), b.text()};
      return negative ? 0 <=> by_magnitude : by_magnitude;
    }
  }
  return widen(a) <=> widen(b);
}

std::string to_text(const value& content) {
  switch (content.type()) {
    case value::kind::string:
    case value::kind::bytes:
      return std::string{content.text()};
    case value::kind::timestamp:
      return rfc3339(content.as_timestamp());
    case value::kind::real: {
      // Bento switches to an exponent at one million here, which is sooner than in a document.
      std::array<char, 32> digits{};
      const auto written = std::to_chars(digits.data(), digits.data() + digits.size(),
                                         content.as_real(), std::chars_format::general);
      return {digits.data(), written.ptr};
    }
    default:
      return json::write(content, {.escape_html = true});
  }
}

}  // namespace eddy
