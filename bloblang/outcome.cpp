#include "bloblang/outcome.hpp"

#include <fmt/format.h>

namespace eddy::bloblang {

outcome::outcome(error cause)
    : failure_{std::make_shared<failure>(std::move(cause))}, state_{state::failed} {}

outcome outcome::at_line(std::size_t line) const {
  if (failure_->has_line) return *this;
  const auto place = fmt::format("failed assignment (line {}): ", line);
  auto located = cause();
  located.summary.insert(0, place);
  if (!located.sensitive.empty()) located.sensitive.insert(0, place);
  auto copy = *this;
  copy.failure_ = std::make_shared<failure>(std::move(located), true);
  return copy;
}

error type_error(std::string_view wanted, const outcome& got, std::string_view source) {
  return mapping_error(
      fmt::format("expected {} value, got {} from {}", wanted, type_name(got), source));
}

std::string_view type_name(const outcome& of) {
  if (of.is_deleted()) return "delete";
  if (of.is_nothing()) return "nothing";
  switch (of->type()) {
    case value::kind::null:
      return "null";
    case value::kind::boolean:
      return "bool";
    case value::kind::string:
      return "string";
    case value::kind::bytes:
      return "bytes";
    case value::kind::timestamp:
      return "timestamp";
    case value::kind::array:
      return "array";
    case value::kind::object:
      return "object";
    default:
      return "number";
  }
}

}  // namespace eddy::bloblang
