#include "core/telemetry/trace_context.hpp"

#include <optional>
#include <random>

namespace eddy {
namespace {

// Where the parts of "00-TRACE-SPAN-FLAGS" begin.
constexpr std::size_t trace_at = 3;
constexpr std::size_t span_at = 36;
constexpr std::size_t flags_at = 53;
constexpr std::size_t number_digits = 16;

constexpr unsigned sampled_flag = 1;
constexpr unsigned random_flag = 2;

/// The length that the standard asks every vendor to pass on.
constexpr std::size_t max_tracestate = 512;

std::optional<std::uint64_t> from_lower_hex(std::string_view digits) {
  std::uint64_t number = 0;
  for (const char digit : digits) {
    const bool decimal = digit >= '0' && digit <= '9';
    if (!decimal && (digit < 'a' || digit > 'f')) return std::nullopt;
    number = number << 4U | static_cast<unsigned>(decimal ? digit - '0' : digit - 'a' + 10);
  }
  return number;
}

void write_lower_hex(std::uint64_t number, char* to, std::size_t digits) {
  for (; digits != 0; number >>= 4U) to[--digits] = "0123456789abcdef"[number & 15U];
}

/// Drops whole members from the end of a `tracestate` that is too long.
std::string_view shortened_state(std::string_view members) {
  if (members.size() <= max_tracestate) return members;
  const auto end = members.rfind(',', max_tracestate);
  return members.substr(0, end == std::string_view::npos ? 0 : end);
}

}  // namespace

trace_context trace_context::parse(std::string_view traceparent, std::string_view tracestate) {
  constexpr auto size = sizeof(header_text);
  if (traceparent.size() < size) return {};
  const auto version = from_lower_hex(traceparent.substr(0, 2));
  if (!version || *version == 0xff) return {};
  // Only a later version may have more fields.
  if (traceparent.size() > size && (*version == 0 || traceparent[size] != '-')) return {};
  for (const auto start : {trace_at, span_at, flags_at}) {
    if (traceparent[start - 1] != '-') return {};
  }
  const auto high = from_lower_hex(traceparent.substr(trace_at, number_digits));
  const auto low = from_lower_hex(traceparent.substr(trace_at + number_digits, number_digits));
  const auto parent = from_lower_hex(traceparent.substr(span_at, number_digits));
  const auto flags = from_lower_hex(traceparent.substr(flags_at, 2));
  if (!high || !low || !parent || !flags || (*high | *low) == 0 || *parent == 0) return {};

  trace_context found{*high, *low, *parent, (*flags & sampled_flag) != 0,
                      (*flags & random_flag) != 0};
  if (const auto members = shortened_state(tracestate); !members.empty()) {
    found.state = std::make_shared<const std::string>(members);
  }
  return found;
}

trace_context::header_text trace_context::traceparent() const {
  header_text text{{'0', '0'}};
  for (const auto start : {trace_at, span_at, flags_at}) text[start - 1] = '-';
  write_lower_hex(trace_high, &text[trace_at], number_digits);
  write_lower_hex(trace_low, &text[trace_at + number_digits], number_digits);
  write_lower_hex(span, &text[span_at], number_digits);
  write_lower_hex((sampled ? sampled_flag : 0) | (random ? random_flag : 0), &text[flags_at], 2);
  return text;
}

std::string trace_context::trace_id() const {
  return {&traceparent()[trace_at], 2 * number_digits};
}

std::uint64_t random_trace_number() {
  // SplitMix64. Every request needs three numbers, and they need not be secret.
  thread_local std::uint64_t counter = [] {
    std::random_device entropy;
    return std::uniform_int_distribution<std::uint64_t>{}(entropy);
  }();
  auto mixed = counter += 0x9e3779b97f4a7c15U;
  mixed = (mixed ^ (mixed >> 30U)) * 0xbf58476d1ce4e5b9U;
  mixed = (mixed ^ (mixed >> 27U)) * 0x94d049bb133111ebU;
  mixed ^= mixed >> 31U;
  return mixed != 0 ? mixed : 1;
}

trace_context trace_sampler::child_of(trace_context parent) const {
  const bool inherits = parent_based && parent.valid();
  auto child = parent.valid() ? std::move(parent)
                              : trace_context{random_trace_number(), random_trace_number()};
  child.span = random_trace_number();
  child.local = true;
  if (inherits) return child;
  // The decision depends on the trace ID alone, so instances with one ratio agree about a trace.
  constexpr std::uint64_t range = std::uint64_t{1} << 56U;
  child.sampled =
      child.trace_low % range < static_cast<std::uint64_t>(ratio * static_cast<double>(range));
  return child;
}

}  // namespace eddy
