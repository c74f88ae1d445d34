#include <gtest/gtest.h>

#include "support.hpp"

namespace eddy::config::test {
namespace {

std::string with_a(std::string_view yaml, const std::string& value) {
  return loaded(yaml, with_variables({{"A", value}}));
}

TEST(ConfigVariables, DefaultsApplyWhenUnsetOrEmpty) {
  EXPECT_EQ(with_a("[${A:x}, ${U:x}, ${U:-x}, ${U:a:b/c}, ${U:--1}]", "v"),
            "[<v>, <x>, <x>, <a:b/c>, <-1>]");
  EXPECT_EQ(with_a("['${A:x}', '${A}', '${U:}']", ""), "[<x>, <>, <>]");
  EXPECT_EQ(with_a("a: ${U:${A}}", "v"), "{a: <${A}>}");
  EXPECT_EQ(loaded("a: ${U:}"), "{a: null}");
}

TEST(ConfigVariables, ADefaultFollowsTheEscapesOfItsQuotes) {
  EXPECT_EQ(loaded(R"(["${U:\t\"}", '${U:it''s}'])"), "[<\t\">, <it's>]");
}

TEST(ConfigVariables, LeavesOtherTextAlone) {
  EXPECT_EQ(with_a("a: $A ${A-B:x} ${{A}} ${{A:b}} $$$$ $${A} ${! this.a } ${{! x }} ${", "v"),
            "{a: <$A ${A-B:x} ${A} ${A:b} $$$$ $v ${! this.a } ${{! x }} ${>}");
  EXPECT_EQ(loaded("# ${U}\na: 1 # ${U}\nb: | # ${U}\n  x\n"), "{a: <1>, b: <x\n>}");
}

TEST(ConfigVariables, ExpandsInKeysAliasesAndInterpolations) {
  EXPECT_EQ(with_a("${A}: &n x${A}${A}\nb: *n\nc: ${! meta(\"${A}\") }", "v"),
            "{v: <xvv>, b: <xvv>, c: <${! meta(\"v\") }>}");
}

TEST(ConfigVariables, AValueCannotChangeTheYamlAroundIt) {
  for (const std::string value :
       {"x\nb: 1", "\" #", "it's", "*n", "a: b", "[x", "null", "${A}", R"("a": "b")", "\\n"}) {
    const auto scalar = '<' + value + '>';
    for (const auto* yaml : {"a: ${A}", "a: \"${A}\"", "a: '${A}'", "{a: ${A}}"}) {
      EXPECT_EQ(with_a(yaml, value), "{a: " + scalar + '}') << yaml;
    }
  }
}

TEST(ConfigVariables, AWholePlainReferenceMayBeAFlowValue) {
  EXPECT_EQ(with_a("a: ${A}", "[x, y]"), "{a: [<x>, <y>]}");
  EXPECT_EQ(with_a("a: ${A}", R"({"k": "v"})"), "{a: {k: <v>}}");
  EXPECT_EQ(with_a("a: ${A}", "'x'"), "{a: <x>}");
  EXPECT_EQ(with_a("a: '${A}'", "[x]"), "{a: <[x]>}");
  EXPECT_EQ(with_a("a: x${A}", "[x]"), "{a: <x[x]>}");
  EXPECT_EQ(loaded("a: ${U:[x, y]}"), "{a: [<x>, <y>]}");
}

TEST(ConfigVariables, CommasGiveSeveralItemsInAFlowList) {
  EXPECT_EQ(with_a("[w, ${A}]", "a:9092, [::1]:9092"), "[<w>, <a:9092>, <[::1]:9092>]");
  EXPECT_EQ(with_a("[${A}]", R"("a,b", "c")"), "[<a,b>, <c>]");
  EXPECT_EQ(with_a("[${A}]", ""), "[]");
  EXPECT_EQ(with_a("['${A}']", "a,b"), "[<a,b>]");
  EXPECT_EQ(with_a("- ${A}", "a,b"), "[<a,b>]");
}

TEST(ConfigVariables, ANewlineIsEscapedInABlockScalar) {
  EXPECT_EQ(with_a("a: |\n  root = \"${A}\"\n", "x\ny"), "{a: <root = \"x\\ny\"\n>}");
}

TEST(ConfigVariables, AnUnsetOneIsAnErrorWhereItStands) {
  EXPECT_EQ(loaded("a:\n  - |\n    # ${NOTE}\n    root = \"${KEY}\"\n"),
            "4:13: a.0: environment variable KEY is not set; set it, or write ${KEY:default}, or "
            "${{KEY}} for the text itself\n");
}

TEST(ConfigVariables, SkippingTheCheckKeepsTheReference) {
  auto options = with_variables({});
  options.skip_env_var_check = true;
  EXPECT_EQ(loaded("a: [${U}]", options), "{a: [<${U}>]}");
}

}  // namespace
}  // namespace eddy::config::test
