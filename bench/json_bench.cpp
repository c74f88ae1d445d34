#include <fstream>
#include <sstream>

#include <benchmark/benchmark.h>

#include "core/value/json.hpp"

namespace eddy {
namespace {

std::string order() {
  return (std::ostringstream{} << std::ifstream{"bench/data/order.json"}.rdbuf()).str();
}

void parse(benchmark::State& state, const std::string& text) {
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(json::parse(text, 512).value());
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

void json_parse_order(benchmark::State& state) { parse(state, order()); }
BENCHMARK(json_parse_order);

void json_write_order(benchmark::State& state) {
  const auto document = json::parse(order(), 512).value();
  for ([[maybe_unused]] auto round : state) benchmark::DoNotOptimize(json::write(document));
  state.SetBytesProcessed(state.iterations() * std::ssize(json::write(document)));
}
BENCHMARK(json_write_order);

/// One object with that many keys, out of order.
void json_parse_wide_object(benchmark::State& state) {
  std::string text = "{";
  for (std::int64_t n = 0; n < state.range(); ++n) {
    text += "\"key-" + std::to_string(n * 7919 % state.range()) + "\":12345678,";
  }
  text.back() = '}';
  parse(state, text);
}
BENCHMARK(json_parse_wide_object)->Arg(50'000)->Arg(500'000)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace eddy
