#include "bloblang/interpolation.hpp"

#include <gtest/gtest.h>

namespace eddy::bloblang {
namespace {

interpolation compiled(std::string_view text) { return interpolation::compile(text).value(); }

result<std::string> evaluate(std::string_view text) {
  message input{R"({"a":1,"s":"x y","o":{"k":"<"}})"};
  input.meta.set("topic", "orders");
  return compiled(text).evaluate({&input, 1}, 0);
}

TEST(Interpolation, PrintsTextRawAndTheRestAsJson) {
  EXPECT_EQ(evaluate("${! this.s }/${!@topic}/$${! this.a }").value(), "x y/orders/$1");
  EXPECT_EQ(evaluate("${! this.o }").value(), R"({"k":"\u003c"})");
  EXPECT_EQ(evaluate("${! @nope } ${! deleted() } ${! nothing() }").value(), "null null null");
}

TEST(Interpolation, AQueryMayHoldBraces) {
  EXPECT_EQ(evaluate(R"(${! if true { {"k": "}"}.k } }}'#)").value(), "}}'#");
}

TEST(Interpolation, TextWithoutQueriesIsConstant) {
  EXPECT_EQ(interpolation{}.constant(), "");
  EXPECT_EQ(compiled("").constant(), "");
  EXPECT_EQ(compiled("a ${{! x }} $b ${c}").constant(), "a ${! x } $b ${c}");
  EXPECT_EQ(compiled("${! @a }").constant(), std::nullopt);
}

TEST(Interpolation, OneFailureFailsTheWholeString) {
  EXPECT_EQ(evaluate("a ${! this.a.uppercase() }").error().summary,
            "expected string value, got number from field `this.a`");
  EXPECT_EQ(evaluate("${! $x }").error().summary, "variable 'x' undefined");
}

TEST(Interpolation, SyntaxErrorsPointIntoTheText) {
  EXPECT_EQ(interpolation::compile("ab ${! nope() }").error().offset, 7U);
  EXPECT_EQ(interpolation::compile("ab ${! this").error().offset, 11U);
  EXPECT_EQ(interpolation::compile("ab ${{! x }").error().offset, 3U);
  EXPECT_EQ(interpolation::compile("${!}").error().offset, 3U);
}

TEST(Interpolation, KnowsWhetherItReadsTheBody) {
  EXPECT_FALSE(compiled(R"(${! @a }${! header("b") })").reads_body());
  EXPECT_TRUE(compiled(R"(${! @a }${! json("b") })").reads_body());
}

TEST(Interpolation, PartsTellTextFromQueriesAndEscapedOnes) {
  const auto url =
      compiled("/q?a=${! this.escape_url_query() }${! this.escape_url_query().trim() }");
  const auto parts = url.parts();
  ASSERT_EQ(parts.size(), 3U);
  EXPECT_EQ(parts[0].literal(), "/q?a=");
  EXPECT_EQ(parts[1].literal(), std::nullopt);
  EXPECT_TRUE(parts[1].url_escaped());
  EXPECT_FALSE(parts[2].url_escaped());
  const message input{R"("x y")"};
  EXPECT_EQ(parts[1].evaluate({&input, 1}, 0).value(), "x+y");
}

}  // namespace
}  // namespace eddy::bloblang
