#include <array>
#include <limits>
#include <map>
#include <mutex>
#include <random>

#include "bloblang/arithmetic.hpp"
#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

constexpr auto largest = std::numeric_limits<std::int64_t>::max();

fallible<void> check_range(const call& c) {
  const auto [start, stop, step] = std::array{c.integer(0), c.integer(1), c.integer(2)};
  if (step == 0) return refusal("step must not be 0");
  if (step > 0 && start >= stop) return refusal("start must be less than stop");
  if (step < 0 && start < stop) return refusal("with a negative step, stop must not exceed start");
  return {};
}

outcome range(call& c) {
  const wide_integer start = c.integer(0);
  const wide_integer step = c.integer(2);
  // As in Bento, a last partial step is left out: range(0, 5, 2) is [0, 2].
  const auto count = static_cast<std::size_t>((c.integer(1) - start) / step);
  c.run().check_size(count, sizeof(value));
  value::array numbers;
  numbers.reserve(count);
  for (auto next = start; numbers.size() < count; next += step) {
    numbers.emplace_back(static_cast<std::int64_t>(next));
  }
  return numbers;
}

struct named_counts {
  std::mutex lock;
  std::map<std::string, std::int64_t, std::less<>> counts;
  std::size_t bytes = 0;
};

outcome count(call& c) {
  c.run().commit();
  auto& state = c.state<named_counts>();
  const std::scoped_lock held{state.lock};
  const auto name = c.text(0);
  if (const auto known = state.counts.find(name); known != state.counts.end())
    return ++known->second;
  // Evicting a name instead would hand out its numbers twice.
  constexpr std::size_t bookkeeping = 100;
  const auto bytes = state.bytes + name.size() + bookkeeping;
  if (bytes > c.run().bounds().max_value_bytes) {
    return c.fail("the names counted so far have filled limits.max_value_bytes");
  }
  state.bytes = bytes;
  return ++state.counts[std::string{name}];
}

struct counter_state {
  std::mutex lock;
  /// Empty before the first count, and after a reset.
  std::optional<std::int64_t> latest;
};

fallible<void> check_counter(const call& c) {
  if (c.integer(0) < 0) return refusal("min must not be negative");
  if (c.integer(1) <= c.integer(0)) return refusal("max must be greater than min");
  return {};
}

outcome counter(call& c) {
  // Evaluated before locking, because it may apply a map that comes back here.
  auto order = c.given(2) ? c.evaluate(2) : outcome::nothing();
  if (order.failed()) return order;
  const auto chosen = truncated(*order);
  if (!chosen && !order->is_null()) return c.fail_type(type::integer, order);

  c.run().commit();
  auto& state = c.state<counter_state>();
  const std::scoped_lock held{state.lock};
  if (chosen || order.is_deleted()) state.latest = chosen;
  if (!order.present()) {
    state.latest = state.latest && *state.latest < c.integer(1) ? *state.latest + 1 : c.integer(0);
  }
  return state.latest.value_or(c.integer(0) - 1);
}

struct random_state {
  std::mutex lock;
  std::optional<std::mt19937_64> engine;
};

fallible<void> check_random_bounds(const call& c) {
  if (c.integer(1) < 0) return refusal("min must not be negative");
  if (c.integer(2) < c.integer(1)) return refusal("max must not be less than min");
  return {};
}

outcome random_int(call& c) {
  auto& state = c.state<random_state>();
  std::unique_lock held{state.lock};
  if (!state.engine) {
    held.unlock();
    auto seed = c.given(0) ? c.evaluate(0) : std::random_device{}();
    if (seed.failed()) return seed;
    const auto bits = whole_number(*seed);
    if (!bits) return c.fail_type(type::integer, seed);
    held.lock();
    if (!state.engine) state.engine.emplace(static_cast<std::uint64_t>(*bits));
  }
  return std::uniform_int_distribution{c.integer(1), c.integer(2)}(*state.engine);
}

}  // namespace

void add_sequences(library& to) {
  to.topic("Sequences and IDs");
  to.pure_function("range", "The integers from `start` up to but not including `stop`.")
      .takes("start", type::integer)
      .takes("stop", type::integer)
      .takes({"step", type::integer, 1})
      .checks(check_range)
      .runs(range);
  to.function("count", "1, 2, 3 and so on, separately for each name in this mapping.")
      .takes("name", type::text)
      .with_state<named_counts>()
      .is(trait::shares_state)
      .runs(count);
  to.function("counter",
              "Counts from `min` to `max` and starts over. `set` may give a number to go to, null "
              "to only read, or `deleted()` to reset.")
      .takes({"min", type::integer, 1})
      .takes({"max", type::integer, largest})
      .takes({.name = "set", .accepts = type::lazy, .optional = true})
      .with_state<counter_state>()
      .is(trait::self_contained)
      .checks(check_counter)
      .runs(counter);
  to.function("random_int", "A random integer from `min` to `max`, not fit for secrets.")
      .takes({.name = "seed", .accepts = type::lazy, .optional = true})
      .takes({"min", type::integer, 0})
      .takes({"max", type::integer, largest - 1})
      .with_state<random_state>()
      .is(trait::self_contained)
      .checks(check_random_bounds)
      .runs(random_int);
}

}  // namespace eddy::bloblang
