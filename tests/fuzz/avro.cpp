// The input is an Avro schema, a NUL and a datum.
#include "formats/avro.hpp"

#include "fuzz.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  constexpr std::size_t max_depth = 64;
  const auto [text, datum] = split_at_nul(input);
  const auto schema = avro::schema::parse(text);
  if (!schema) return;
  for (const auto style : {avro::unions::wrapped, avro::unions::raw}) {
    const auto document = schema->decode(datum, style, max_depth);
    if (!document) continue;
    std::string bytes;
    const auto written = schema->encode(*document, style, std::size_t{1} << 20U, bytes);
    if (!written && written.error().kind == fault::too_large) continue;
    require(written.has_value(), "what was decoded can be encoded");
    // A raw union may take another branch.
    if (style == avro::unions::raw) continue;
    const auto again = schema->decode(bytes, style, max_depth);
    require(again ? *again == *document : again.error().kind == fault::too_large,
            "a datum survives being encoded");
  }
}

}  // namespace eddy::fuzz
