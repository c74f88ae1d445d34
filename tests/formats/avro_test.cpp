#include "formats/avro.hpp"

#include <bit>
#include <random>

#include <gmock/gmock.h>

#include "core/encoding/utf8.hpp"
#include "core/value/json.hpp"
#include "formats/typed_numbers.hpp"
#include "formats/varint.hpp"

namespace eddy::avro {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr std::size_t depth_limit = 512;
constexpr std::size_t size_limit = std::size_t{1} << 20U;

value document_of(std::string_view text) { return json::parse(text, depth_limit).value(); }

std::string zigzag(std::int64_t number) {
  std::string bytes;
  formats::append_varint(bytes, formats::to_zigzag(number));
  return bytes;
}

/// Returns the datum as JSON, or the error.
std::string decoded(std::string_view type, std::string_view bytes) {
  const auto read = schema::parse(type).value().decode(bytes, unions::wrapped, depth_limit);
  return read ? json::write(*read) : read.error().summary;
}

/// Returns the datum, or the error.
std::string encoded(std::string_view type, std::string_view text, unions style = unions::raw) {
  std::string bytes;
  const auto done = schema::parse(type).value().encode(document_of(text), style, size_limit, bytes);
  return done ? bytes : done.error().reason();
}

/// Makes schemas, each with a document that fits it.
class sampler {
 public:
  struct sample {
    value type;
    std::string label;
    value document;
  };

  std::size_t below(std::size_t bound) { return random_() % bound; }

  sample next(int depth) {
    switch (below(depth == 0 ? 7 : 12)) {
      case 0:
        return {"boolean", "boolean", below(2) == 0};
      case 1:
        return {"int", "int", static_cast<std::int32_t>(random_()) >> below(32)};
      case 2:
        return {"long", "long", static_cast<std::int64_t>(random_()) >> below(64)};
      case 3:
        return {"float", "float",
                formats::from_float(std::bit_cast<float>(static_cast<std::uint32_t>(random_())))};
      case 4:
        return {"double", "double", formats::from_double(std::bit_cast<double>(random_()))};
      case 5:
        return {"bytes", "bytes", text(0x100)};
      case 6:
        return {"string", "string", text(0xd800)};
      case 7: {
        const auto item = next(depth - 1);
        return {value::object{{"type", "array"}, {"items", item.type}}, "array",
                value::array(below(4), item.document)};
      }
      case 8: {
        const auto item = next(depth - 1);
        return {value::object{{"type", "map"}, {"values", item.type}}, "map",
                value::object{{text(0x800), item.document}, {text(0x80), item.document}}};
      }
      case 9:
        return nullable(next(depth - 1));
      default:
        return record(depth);
    }
  }

 private:
  std::string text(std::size_t characters) {
    std::string made;
    for (auto n = below(30); n > 0; --n)
      utf8::append(made, static_cast<char32_t>(below(characters)));
    return made;
  }

  sample nullable(const sample& branch) {
    if (branch.type.is_array()) return branch;
    const value wrapped = value::object{{branch.label, branch.document}};
    return {value::array{"null", branch.type}, "", below(3) == 0 ? value{} : wrapped};
  }

  sample record(int depth) {
    const auto name = "a.R" + std::to_string(++records_);
    value::array fields;
    value::object members;
    for (auto count = below(4); count > 0; --count) {
      const auto key = "f" + std::to_string(count);
      const auto one = next(depth - 1);
      fields.emplace_back(value::object{{"name", key}, {"type", one.type}});
      members.emplace_back(key, one.document);
    }
    return {value::object{{"type", "record"}, {"name", name}, {"fields", fields}}, name, members};
  }

  std::mt19937_64 random_{19};
  int records_ = 0;
};

TEST(avro, a_document_survives_encoding_and_no_shorter_datum_is_accepted) {
  sampler samples;
  for (int i = 0; i < 1000; ++i) {
    const auto [type, label, document] = samples.next(4);
    SCOPED_TRACE(json::write(type) + json::write(document));
    const auto compiled = schema::parse(json::write(type)).value();
    std::string bytes;
    ASSERT_TRUE(compiled.encode(document, unions::wrapped, size_limit, bytes));
    ASSERT_TRUE(compiled.decode(bytes, unions::wrapped, depth_limit).value() == document);

    std::string from_raw;
    const auto raw = compiled.decode(bytes, unions::raw, depth_limit).value();
    ASSERT_TRUE(compiled.encode(raw, unions::raw, size_limit, from_raw));
    ASSERT_EQ(from_raw, bytes);
    if (bytes.empty()) continue;
    ASSERT_FALSE(
        compiled.decode(bytes.substr(0, samples.below(bytes.size())), unions::raw, depth_limit));
  }
}

TEST(avro, a_damaged_datum_is_refused_or_gives_a_document_that_fits) {
  sampler samples;
  for (int i = 0; i < 2000; ++i) {
    const auto [type, label, document] = samples.next(3);
    const auto compiled = schema::parse(json::write(type)).value();
    std::string bytes;
    ASSERT_TRUE(compiled.encode(document, unions::wrapped, size_limit, bytes));
    if (bytes.empty()) continue;
    bytes[samples.below(bytes.size())] = static_cast<char>(samples.below(256));
    const auto read = compiled.decode(bytes, unions::wrapped, depth_limit);
    ASSERT_TRUE(read ? compiled.encode(*read, unions::wrapped, size_limit, bytes).has_value()
                     : read.error().blames_caller());
  }
}

TEST(avro, a_block_may_give_its_size) {
  EXPECT_EQ(decoded(R"({"type":"array","items":"int"})", "\3\4\2\4\2\6\0"s), "[1,2,3]");
}

TEST(avro, counts_and_lengths_are_not_trusted) {
  for (const auto count : {INT64_MAX, INT64_MIN, std::int64_t{1} << 40U}) {
    const auto bytes = zigzag(count) + '\0';
    EXPECT_THAT(decoded(R"({"type":"array","items":"null"})", bytes), HasSubstr("too many values"));
    EXPECT_THAT(decoded(R"({"type":"array","items":"int"})", bytes), HasSubstr("ends too soon"));
    EXPECT_THAT(decoded(R"("string")", bytes), HasSubstr(count > 0 ? "too soon" : "negative"));
    EXPECT_THAT(decoded(R"(["null"])", bytes), HasSubstr("unknown branch"));
  }
  EXPECT_THAT(decoded(R"("long")", std::string(11, '\xff')), HasSubstr("over 64 bits"));
  EXPECT_THAT(decoded(R"("string")", "\2\xff"), HasSubstr("not UTF-8"));
  EXPECT_THAT(decoded(R"("int")", "\2\2"), HasSubstr("after its end"));
}

TEST(avro, recursion_is_bounded) {
  const auto* endless = R"({"type":"record","name":"R","fields":[{"name":"r","type":"R"}]})";
  EXPECT_THAT(decoded(endless, ""), HasSubstr("max_json_depth"));
}

TEST(avro, trying_the_branches_of_raw_unions_is_bounded) {
  const auto* twins = R"({"type":"record","name":"A","fields":[{"name":"n","type":["A",
      {"type":"record","name":"B","fields":[{"name":"n","type":["A","B"]}]}]}]})";
  std::string nested;
  for (int i = 0; i < 60; ++i) nested += R"({"n":)";
  EXPECT_THAT(encoded(twins, nested + "1" + std::string(60, '}')), HasSubstr("too many branches"));
}

TEST(avro, a_raw_union_takes_the_branch_that_keeps_the_value) {
  const auto* type = R"(["float","long","int","string"])";
  EXPECT_EQ(encoded(type, "1"), "\4\2");
  EXPECT_EQ(encoded(type, "4294967297"), "\2" + zigzag(4294967297));
  EXPECT_EQ(encoded(type, "0.5"), "\0\0\0\0\x3f"s);
  EXPECT_EQ(encoded(type, R"("NaN")"), "\6\6NaN");
}

TEST(avro, a_missing_field_takes_its_default_and_an_unknown_one_is_named) {
  const auto* type = R"({"type":"record","name":"R","fields":[{"name":"id","type":"int"},
      {"name":"n","type":["long","int"],"default":3}]})";
  EXPECT_EQ(encoded(type, R"({"id":1})"), "\2\0\6"s);
  EXPECT_THAT(encoded(type, "{}"), HasSubstr("the root lacks the field id"));
  EXPECT_THAT(encoded(type, R"({"id":1,"x":2})"), HasSubstr("x is not a field of R"));
  EXPECT_THAT(encoded(type, R"({"id":2147483648})"), HasSubstr("id is not a valid int"));
  EXPECT_THAT(encoded(type, R"({"id":1,"n":2})", unions::wrapped), HasSubstr("avro_raw_json"));
}

TEST(avro, a_logical_type_names_its_branch) {
  const auto* type = R"(["null",{"type":"long","logicalType":"timestamp-millis"}])";
  EXPECT_EQ(decoded(type, "\2\4"), R"({"long.timestamp-millis":2})");
  EXPECT_EQ(encoded(type, R"({"long.timestamp-millis":2})", unions::wrapped), "\2\4");
  EXPECT_EQ(encoded(type, R"({"long":2})", unions::wrapped), "\2\4");
}

TEST(avro, a_bad_schema_is_refused) {
  for (const auto* text : {"", "3", R"("Other")", R"([["int"]])", R"(["int","int"])",
                           R"({"type":"array"})", R"({"type":"fixed","name":"F","size":-1})"}) {
    EXPECT_FALSE(schema::parse(text)) << text;
  }
}

}  // namespace
}  // namespace eddy::avro
