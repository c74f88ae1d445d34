// The input is a JSON Schema, a NUL and a document.
#include "core/value/json.hpp"
#include "formats/json_schema.hpp"
#include "fuzz.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  constexpr std::size_t max_depth = 64;
  const auto [text, body] = split_at_nul(input);
  const auto schema = json_schema::schema::parse(text);
  if (!schema) return require(!schema.error().summary.empty(), "a refused schema has a reason");
  const auto document = json::parse(body, max_depth);
  if (!document) return;
  const auto checked = schema->validate(*document);
  require(checked || !checked.error().reason().empty(), "a mismatch has a reason");
  const auto deferred = json::parse(body, max_depth, {.defer_arrays = true});
  require(deferred && schema->validate(*deferred).has_value() == checked.has_value(),
          "the way a document was read does not change the verdict");
}

}  // namespace eddy::fuzz
