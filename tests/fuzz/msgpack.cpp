#include "formats/msgpack.hpp"

#include "fuzz.hpp"

namespace eddy::fuzz {

void try_input(std::string_view input) {
  constexpr std::size_t max_depth = 64;
  const auto document = msgpack::parse(input, max_depth);
  if (!document) return;
  const auto written = msgpack::write(*document);
  require(written.has_value(), "what was parsed can be written");
  // Bytes are compared, because NaN does not equal itself.
  const auto again = msgpack::parse(*written, max_depth).and_then(msgpack::write);
  require(again && *again == *written, "a document survives being written");
}

}  // namespace eddy::fuzz
