// The input is a Protobuf message of the type below.
#include "formats/protobuf.hpp"

#include "fuzz.hpp"

namespace eddy::fuzz {
namespace {

constexpr auto definition = R"(
  syntax = "proto3";
  import "google/protobuf/any.proto";
  import "google/protobuf/duration.proto";
  import "google/protobuf/struct.proto";
  import "google/protobuf/timestamp.proto";
  message All {
    enum Colour { RED = 0; GREEN = 1; }
    oneof choice { sint64 number = 1; string text = 2; All inner = 3; }
    repeated Colour colours = 4;
    map<int32, bytes> table = 5;
    google.protobuf.Timestamp time = 6;
    google.protobuf.Value anything = 7;
    google.protobuf.Duration length = 8;
    google.protobuf.Any packed = 9;
    repeated float reals = 10;
    fixed64 large = 11;
  })";

}  // namespace

void try_input(std::string_view input) {
  constexpr std::size_t max_depth = 512;
  static const auto schema = protobuf::schema::compile({{"all.proto", definition}}).value();
  const auto type = schema.find("All").value();
  const auto document = type.decode(input, {}, max_depth);
  if (!document) return;
  std::string bytes;
  require(type.encode(*document, false, bytes).has_value(), "what was decoded can be encoded");
  const auto again = type.decode(bytes, {}, max_depth);
  require(again && *again == *document, "a message survives being encoded");
}

}  // namespace eddy::fuzz
