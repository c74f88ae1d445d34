#include <gtest/gtest.h>

#include "core/value/json.hpp"
#include "plugins/lib/database/fields.hpp"
#include "plugins/lib/database/postgres_types.hpp"
#include "plugins/lib/database/values.hpp"

namespace eddy::database {
namespace {

TEST(placeholders, are_numbered_outside_quotes_and_comments) {
  EXPECT_EQ(number_placeholders("a = ? AND b = ?"), "a = $1 AND b = $2");
  EXPECT_EQ(number_placeholders(R"("a?" = 'it''s?' OR b = ?)"), R"("a?" = 'it''s?' OR b = $1)");
  EXPECT_EQ(number_placeholders("-- who's there?\na = ?"), "-- who's there?\na = $1");
  EXPECT_EQ(number_placeholders("doc ?? ?"), "doc ? $1");
}

TEST(database_timestamps, are_read_with_any_offset) {
  const auto read = [](std::string_view text) { return to_text(timestamp_or_text(text)); };
  EXPECT_EQ(read("2024-02-29 13:04:05"), "2024-02-29T13:04:05Z");
  EXPECT_EQ(read("2024-02-29 13:04:05.25+05:30"), "2024-02-29T07:34:05.25Z");
  EXPECT_EQ(read("1880-01-01 00:00:00-00:53:28"), "1880-01-01T00:53:28Z");
  EXPECT_EQ(read("2024-12-31T23:00:00-02"), "2025-01-01T01:00:00Z");
}

TEST(database_timestamps, stay_text_if_they_are_out_of_range) {
  for (const auto* text : {"", "infinity", "0044-03-15 12:00:00+00 BC", "12024-01-01 00:00:00",
                           "2023-02-29 00:00:00", "9999-12-31 23:00:00-02"}) {
    EXPECT_TRUE(timestamp_or_text(text).is_string()) << text;
  }
}

TEST(postgres_arrays, survive_encoding_and_decoding) {
  const postgres::data_type words{postgres::scalar::text, true};
  const auto original = json::parse(R"([["{", null], ["NULL", "\"\\,}"]])", 8).value();
  EXPECT_TRUE(postgres::decode(postgres::encode(original, words).value(), words) == original);
}

TEST(postgres_arrays, fail_if_they_are_malformed) {
  for (const auto* text : {"", "{", "{a", R"({"a)", R"({"a\)", "{{{{{{{a}}}}}}}"}) {
    EXPECT_FALSE(postgres::decode(text, {postgres::scalar::text, true})) << text;
  }
}

}  // namespace
}  // namespace eddy::database
