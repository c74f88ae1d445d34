#include <fstream>
#include <sstream>

#include <benchmark/benchmark.h>

#include "bloblang/interpolation.hpp"
#include "bloblang/mapping.hpp"
#include "core/base/allocator.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

std::string read_data(const std::string& name) {
  return (std::ostringstream{} << std::ifstream{"bench/data/" + name}.rdbuf()).str();
}

/// From the bytes of a request to the bytes of its answer.
void answer(benchmark::State& state, std::string body) {
  delay_page_decommit();
  const auto code = mapping::compile(read_data("order.blobl")).value();
  const message unparsed{std::move(body)};
  for ([[maybe_unused]] auto round : state) {
    const message input{unparsed.body(), {}};
    benchmark::DoNotOptimize(code.apply({&input, 1}, 0).value()->body()->bytes.data());
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(unparsed.body()->bytes));
}

void mapping_answer_order(benchmark::State& state) { answer(state, read_data("order.json")); }
BENCHMARK(mapping_answer_order);

/// The same order, with enough items to fill that many megabytes.
void mapping_answer_large_order(benchmark::State& state) {
  auto order = json::parse(read_data("order.json"), 512).value();
  const auto usual = order.take("items");
  const auto copies = static_cast<std::size_t>(state.range() << 20) / json::write(usual).size();
  value::array items;
  for (std::size_t copy = 0; copy < copies; ++copy) {
    items.insert(items.end(), usual.items().begin(), usual.items().end());
  }
  order.set("items", std::move(items));
  answer(state, json::write(order));
}
BENCHMARK(mapping_answer_large_order)->Arg(1)->Arg(10)->Unit(benchmark::kMillisecond);

void mapping_apply_to_parsed_order(benchmark::State& state) {
  const auto code = mapping::compile(read_data("order.blobl")).value();
  const message input{read_data("order.json")};
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(code.apply({&input, 1}, 0).value());
}
BENCHMARK(mapping_apply_to_parsed_order);

void interpolate_metadata(benchmark::State& state) {
  const auto text = interpolation::compile("orders-${! @region }").value();
  message input;
  input.meta.set("region", "eu");
  for ([[maybe_unused]] auto round : state)
    benchmark::DoNotOptimize(text.evaluate({&input, 1}, 0).value());
}
BENCHMARK(interpolate_metadata);

}  // namespace
}  // namespace eddy::bloblang
