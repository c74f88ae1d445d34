#include "core/value/json.hpp"

#include <bit>
#include <cmath>

#include <gmock/gmock.h>
#include <rapidcheck.h>

namespace eddy {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

/// The document written again, or the reason that it was refused.
std::string rewritten(std::string_view text, std::size_t max_depth = 512) {
  const auto document = json::parse(text, max_depth);
  return document ? json::write(*document) : document.error().summary;
}

template <class Property>
void check_seeded(Property property) {
  rc::detail::TestParams fixed;
  fixed.seed = 1;
  fixed.maxSuccess = 500;
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata{}, fixed);
  std::ostringstream report;
  rc::detail::printResultMessage(result, report);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << report.str();
}

std::string any_text() {
  const std::vector<std::string> pieces = {"a",  "\"", "\\", "\\ud800", "\0"s,    "\x1f",
                                           "\n", "<",  "é",  "😀",      "\u2028", "0123456789"};
  std::string text;
  for (int left = *rc::gen::inRange(0, 8); left > 0; --left) text += *rc::gen::elementOf(pieces);
  return text;
}

value any_value(int levels) {
  const auto bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>());
  const auto real = std::bit_cast<double>(bits);
  value::array items;
  value::object members;
  switch (*rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, levels > 0 ? 9 : 6))) {
    case 0:
      return bits % 3 == 0 ? value{} : value{bits % 3 == 1};
    case 1:
      return bits;
    case 2:
      return static_cast<std::int64_t>(bits);
    case 3:
      return std::isfinite(real) ? real : 0.5;
    case 4:
    case 5:
      return any_text();
    case 6:
      while (items.size() < bits % 5) items.push_back(any_value(levels - 1));
      return items;
    default:
      while (members.size() < bits % 5) members.emplace_back(any_text(), any_value(levels - 1));
      return members;
  }
}

TEST(Json, AnyValueSurvivesARoundTrip) {
  check_seeded([] {
    const auto original = any_value(4);
    const auto text = json::write(original);
    RC_LOG() << text;
    const auto parsed = json::parse(json::write(original, {.escape_html = true}), 4);
    RC_ASSERT(parsed.has_value());
    RC_ASSERT(json::write(*parsed) == text);
    RC_ASSERT(parsed.value() == original);
  });
}

TEST(Json, AnyBytesAreWrittenAsValidJson) {
  check_seeded([](const std::string& bytes) {
    const auto parsed = json::parse(json::write(bytes), 1);
    RC_ASSERT(parsed.has_value());
    RC_ASSERT(json::parse(json::write(*parsed), 1).value() == *parsed);
  });
}

TEST(Json, ADamagedDocumentIsRefusedOrSurvivesARoundTrip) {
  check_seeded([] {
    auto text = json::write(any_value(3));
    const auto at =
        *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, text.size()));
    text.replace(
        at, *rc::gen::element(0, 1, 5),
        *rc::gen::element<std::string>("", " ", "\"", "\\", ",", "]", "{", "-", "e9", ".", "\xff"));
    RC_LOG() << text;
    if (const auto parsed = json::parse(text, 8)) {
      RC_ASSERT(json::parse(json::write(*parsed), 8).value() == *parsed);
    } else {
      RC_ASSERT(parsed.error().summary.find(" at line ") != std::string::npos);
    }
  });
}

TEST(Json, NumbersKeepTheirText) {
  const auto text =
      "[1.10,1e3,-0,0e100,1e-324,9e308,1e400,-0E+999,123456789012345678901234567890,0." +
      std::string(400, '0') + "1]";
  EXPECT_EQ(rewritten(text), text);
  EXPECT_EQ(json::parse("0.9868011474609375", 1)->to_double(), 0.9868011474609375);
}

TEST(Json, DoublesAreAsShortAsTheyCanBe) {
  EXPECT_EQ(json::write(value::array{100.0, 0.1, 1e20, 1e21, 1e-6, 1e-7, 1.5e-10}),
            "[100,0.1,100000000000000000000,1e+21,0.000001,1e-7,1.5e-10]");
}

TEST(Json, BytesAreBase64) {
  EXPECT_EQ(
      json::write(value::array{value::bytes("f"), value::bytes("fo"), value::bytes("\xff\xfe>")}),
      R"(["Zg==","Zm8=","//4+"])");
}

TEST(Json, ADuplicateKeyKeepsTheLast) {
  EXPECT_EQ(rewritten(R"({"b":1,"a":2,"b":3})"), R"({"a":2,"b":3})");
}

TEST(Json, SkipsAByteOrderMark) { EXPECT_EQ(rewritten("\xef\xbb\xbf {} "), "{}"); }

TEST(Json, HalfASurrogatePairIsFoundAtAnyOffset) {
  for (std::size_t before = 0; before < 40; ++before) {
    for (const std::size_t after : {0, 40}) {
      const auto text =
          R"("\n)" + std::string(before, 'a') + R"(\ud83d)" + std::string(after, 'b') + '"';
      EXPECT_EQ(json::write(json::parse(text, 1).value()), text);
    }
  }
}

TEST(Json, HalfASurrogatePairIsKept) {
  EXPECT_EQ(rewritten(R"({"\udc00":"\ud800x\udc00\ud83d\ude00\\ud800"})"),
            R"({"\udc00":"\ud800x\udc00😀\\ud800"})");
}

TEST(Json, BytesThatAreNotUtf8AreRefusedOrSpelledOut) {
  EXPECT_EQ(json::parse("\"a\xff\"", 1).error().summary,
            "the text is not UTF-8 at line 1, column 3");
  const value document = value::object{{"a", value::array{"ok", "Zo\xeb"}}};
  EXPECT_EQ(json::check_strings(document).error().reason(),
            "root.a.1: the text is not UTF-8 at line 1, column 3");
  EXPECT_EQ(json::write(document), R"({"a":["ok","Zo\\xEB"]})");
}

TEST(Json, RefusesWhatIsNotOneDocument) {
  for (const auto& text : {""s, "{"s, "[1,]"s, "{} {}"s, "{}\0junk"s, "01"s, "NaN"s, "\"\n\""s,
                           R"("\)"s, R"("\u12)"s, "1."s, "-"s, "1e"s, "1e+"s, ".5"s, "+1"s}) {
    const auto document = json::parse(text, 8);
    ASSERT_FALSE(document) << text;
    EXPECT_EQ(document.error().kind, fault::invalid);
  }
}

TEST(Json, ARefusalGivesThePlaceAndQuotesNothing) {
  EXPECT_EQ(rewritten("{\n  \"a\": secret}"), "invalid JSON at line 2, column 8: invalid value");
}

TEST(Json, DepthIsBounded) {
  EXPECT_EQ(rewritten("[[],[],{}]", 2), "[[],[],{}]");
  EXPECT_THAT(rewritten("[[{}]]", 2), HasSubstr("limits.max_json_depth (2)"));
  EXPECT_THAT(rewritten(std::string(1'000'000, '['), SIZE_MAX), HasSubstr("limits.max_json_depth"));
}

}  // namespace
}  // namespace eddy
