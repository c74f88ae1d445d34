#include "app/live/failure_origin.hpp"

#include <fmt/core.h>

#include "net/http1/http_parser.hpp"

namespace eddy::app {
namespace {

/// Returns the position of the last step after the input that meets the condition, or zero.
template <class Condition>
std::size_t last_step_where(const observe::recording& source, Condition holds) {
  auto position = source.steps.size() - 1;
  while (position != 0 && !holds(source.steps[position])) --position;
  return position;
}

/// Follows a failure inwards from the input, for as long as a step inside has failed too.
std::size_t innermost_failure(const observe::recording& source) {
  for (std::size_t outer = 0;;) {
    const auto& reported = source.steps[outer].failure;
    const auto failed = [&](const observe::step& one) {
      return one.parent == outer && one.failure;
    };
    // Of several branches that failed, prefer the one whose failure was passed on.
    auto inner = last_step_where(source, [&](const observe::step& one) {
      return failed(one) && reported && reported->summary.ends_with(one.failure->summary);
    });
    if (inner == 0) inner = last_step_where(source, failed);
    if (inner <= outer) return outer;
    outer = inner;
  }
}

std::optional<failure_origin> origin_of_error(const observe::recording& source,
                                              const observe::step& refusing) {
  const auto raiser = step_that_raised(source, refusing.unhandled.get());
  if (raiser == 0) return std::nullopt;
  return failure_origin{raiser, *refusing.unhandled};
}

}  // namespace

std::size_t step_that_raised(const observe::recording& source, const error* raised) {
  if (raised == nullptr) return 0;
  return last_step_where(source,
                         [&](const observe::step& one) { return one.raised.get() == raised; });
}

std::optional<failure_origin> find_failure_origin(const observe::recording& source) {
  constexpr unsigned hung_up = 499;
  const auto& input = source.steps.front();
  const auto status = input.status;
  if (status == hung_up) return failure_origin{0, {fault::timeout, "the caller disconnected"}};
  if (status != 0 && status < 400 && !input.failure) return std::nullopt;

  // An output that refuses an errored message only reports what a processor began.
  const auto refusing = last_step_where(source, [&](const observe::step& one) {
    return one.kind == observe::step_kind::output && one.unhandled && (one.failure || status != 0);
  });
  if (auto origin = origin_of_error(source, source.steps[refusing])) return origin;

  if (input.failure) {
    const auto position = innermost_failure(source);
    return failure_origin{position, *source.steps[position].failure};
  }
  if (status == 0) return std::nullopt;
  const auto answer = fmt::format("{} {}", status, net::reason_phrase(status));
  if (input.after.count == 0) return failure_origin{0, {fault::invalid, "refused with " + answer}};
  if (status < 500) return std::nullopt;
  const auto attempt = last_step_where(source, [&](const observe::step& one) {
    return one.kind == observe::step_kind::upstream && one.status == status;
  });
  return failure_origin{
      attempt, {fault::delivery, (attempt != 0 ? "the upstream answered " : "answered ") + answer}};
}

}  // namespace eddy::app
