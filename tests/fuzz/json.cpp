// The input is a JSON document, which must mean the same with a tape and without one.
#include "core/value/json.hpp"

#include "fuzz.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  constexpr std::size_t max_depth = 12;
  const auto plain = json::parse_without_tape(input, max_depth);
  const auto fast = json::parse(input, max_depth, {.defer_arrays = true});
  require(plain.has_value() == fast.has_value(), "both readers accept the same documents");
  if (!plain) return;
  require(json::write(*plain) == json::write(*fast), "a tape is written as its value is");
  require(*plain == *fast, "both readers build the same value");
}

}  // namespace eddy::fuzz
