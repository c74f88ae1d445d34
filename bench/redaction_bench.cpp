#include <fstream>
#include <sstream>

#include <benchmark/benchmark.h>

#include "core/message/exchange.hpp"
#include "core/redaction/field_paths.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy {
namespace {

/// An array of as many orders as the benchmark's argument says.
void redact_orders(benchmark::State& state, const redaction::rules& wanted, bool credentials) {
  const auto order = (std::ostringstream{} << std::ifstream{"bench/data/order.json"}.rdbuf()).str();
  std::string text = "[";
  for (std::int64_t n = 0; n < state.range(); ++n) text += order + ',';
  text.back() = ']';
  const auto& policy = pipeline_policy::defaults();
  const redaction::redactor redactor{wanted, credentials ? &policy.credentials : nullptr,
                                     policy.limits};
  for ([[maybe_unused]] auto round : state) {
    benchmark::DoNotOptimize(redactor.body(text, "application/json").value());
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(text));
}

void redact_a_field(benchmark::State& state) {
  const auto fields = std::make_shared<redaction::field_paths>();
  fields->add("email");
  redact_orders(state, {.fields = fields}, false);
}
BENCHMARK(redact_a_field)->Arg(1)->Arg(32)->Arg(8192);

void redact_credentials(benchmark::State& state) { redact_orders(state, {}, true); }
BENCHMARK(redact_credentials)->Arg(1)->Arg(32)->Arg(8192);

}  // namespace
}  // namespace eddy
