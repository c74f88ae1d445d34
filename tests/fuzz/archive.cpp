// The input is a line of an archive. It is also tried as a stored block.
#include "core/value/json.hpp"
#include "fuzz.hpp"
#include "plugins/lib/archive/block.hpp"
#include "plugins/lib/archive/record.hpp"

namespace eddy::fuzz {
namespace {

std::optional<std::string> lines_in(std::string_view block) {
  const auto header = archive::block_header::decode(block);
  std::string lines;
  if (!header || !archive::block_decoder{}.decode(*header, block.substr(header->size), lines)) {
    return std::nullopt;
  }
  return lines;
}

}  // namespace

void try_input(std::string_view input) {
  lines_in(input);
  const auto record = archive::record::parse(input);
  if (!record) return require(!record.error().summary.empty(), "a refused record has a reason");
  for (const auto side : {record->request(), record->response()}) {
    for (const auto& field : side.headers()) {
      require(field.value.find_first_of("\r\n") == std::string_view::npos,
              "a header stays one line");
    }
    require(side.body() || side.body_is_base64(), "a body of text can be read");
  }
  record->target();
  record->effective_status();
  record->redacted_in("request");

  const auto line = json::write(record->document()) + '\n';
  require(archive::record::parse(line).has_value(), "a record survives being written");
  require(lines_in(archive::encode_block(line, archive::time_span::all())) == line,
          "a line survives being stored");
}

}  // namespace eddy::fuzz
