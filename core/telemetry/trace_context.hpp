#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace eddy {

/// A place in a distributed trace, as the W3C's `traceparent` and `tracestate` headers carry it.
struct trace_context {
  /// The two halves of the trace ID.
  std::uint64_t trace_high = 0;
  std::uint64_t trace_low = 0;
  std::uint64_t span = 0;
  bool sampled = false;
  /// Whether the trace ID's last 7 bytes are known to be random.
  bool random = false;
  /// Whether the span is this process's own, and so goes on to upstreams. False without a tracer.
  bool local = false;
  /// The `tracestate`, or null.
  std::shared_ptr<const std::string> state;

  /// The value of `traceparent`.
  struct header_text : std::array<char, 55> {
    operator std::string_view() const { return {data(), size()}; }
  };

  /// Returns an invalid context if `traceparent` is malformed.
  static trace_context parse(std::string_view traceparent, std::string_view tracestate = {});

  bool valid() const { return span != 0; }
  header_text traceparent() const;
  /// 32 hexadecimal digits.
  std::string trace_id() const;
};

/// Returns a random number that is not zero, for a trace or span ID.
std::uint64_t random_trace_number();

/// Decides which traces are recorded, as OpenTelemetry's built-in samplers do.
struct trace_sampler {
  /// The fraction of traces to record.
  double ratio = 1;
  /// Whether a parent's decision overrides `ratio`.
  bool parent_based = true;

  /// Returns the context of a new span. It starts a trace if `parent` is invalid.
  trace_context child_of(trace_context parent) const;
};

}  // namespace eddy
