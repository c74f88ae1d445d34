#include <gmock/gmock.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::HasSubstr;

TEST(Limits, ALongRunIsGivenUpWhenItShouldBeBrief) {
  const message input{"{}"};
  EXPECT_TRUE(test::compiled("root = range(0, 100).sum()").apply_if_brief({&input, 1}, 0));
  const auto slow = test::compiled("root = range(0, 200000).map_each(n -> n + 1).catch([]).sum()");
  EXPECT_FALSE(slow.apply_if_brief({&input, 1}, 0));
  EXPECT_EQ(slow.apply({&input, 1}, 0).value()->body()->bytes, "20000100000");
}

TEST(Limits, ARunThatHasCountedIsNotGivenUp) {
  const message input{"{}"};
  const auto slow = test::compiled("root = counter() + range(0, 200000).map_each(n -> 0).sum()");
  EXPECT_EQ(slow.apply_if_brief({&input, 1}, 0).value().value()->body()->bytes, "1");
}

TEST(Limits, ABriefRunNeverWaitsForTheDiskHoweverFewStepsItHas) {
  const pipeline_policy policy{.limits = {.max_mapping_steps = 1000}};
  const auto input = message_with_policy(policy, "README.md");
  EXPECT_FALSE(test::compiled("root = file(content())").apply_if_brief({&input, 1}, 0));
}

TEST(Limits, StopRunawayRecursionEvenUnderCatch) {
  const auto failed = failure_of(R"(map m { root = this.apply("m").catch(this.apply("m")) }
                                    root = this.apply("m").catch("caught"))");
  EXPECT_EQ(failed.kind, fault::processing);
  EXPECT_THAT(failed.summary, HasSubstr("limits.max_mapping_depth (256)"));
}

TEST(Limits, ProtectTheStackWhateverTheConfigSays) {
  const pipeline_policy policy{.limits = {.max_mapping_depth = 100'000'000}};
  const auto source = "map m { root = this.apply(\"m\")" + repeated(".string()", 400) +
                      " }\nroot = this.apply(\"m\")";
  EXPECT_THAT(failure_of(source, message_with_policy(policy)).summary,
              HasSubstr("max_mapping_depth"));
}

TEST(Limits, CountSteps) {
  const pipeline_policy policy{.limits = {.max_mapping_steps = 10'000}};
  const auto* nested =
      "let all = range(0, this)\nroot = $all.map_each($all.filter(false)).length()";
  EXPECT_EQ(run(nested, message_with_policy(policy, "50")), "50");
  EXPECT_THAT(run(nested, message_with_policy(policy, "500")),
              HasSubstr("limits.max_mapping_steps (10000)"));
}

TEST(Limits, RefuseHugeValuesBeforeMakingThem) {
  for (const auto* query :
       {"range(0, 9000000000000000000)", R"("ab".repeat(9223372036854775807))"}) {
    EXPECT_THAT(run(query), HasSubstr("limits.max_value_bytes")) << query;
  }
}

TEST(Limits, StopValuesThatKeepGrowing) {
  const pipeline_policy policy{.limits = {.max_value_bytes = 100'000}};
  const auto input = message_with_policy(policy, '"' + repeated("x", 2000) + '"');
  for (const auto* query : {
           R"(range(0, 99).fold("x", s -> s.tally + s.tally))",
           "range(0, 99).fold([], s -> [s.tally, s.tally])",
           R"(range(0, 99).fold({}, s -> {"a": s.tally, "b": s.tally}))",
           "range(0, 99).fold([1], s -> s.tally.concat(s.tally))",
           "range(0, 99).map_each(_ -> this)",
           R"(this.replace_all("", this))",
           R"(this.re_replace_all("x", this))",
           R"(this.split("").join(this))",
           R"("%999999v".format(range(0, 999)))",
           "range(0, 99).format_json(this)",
           R"({"text": this, "n": range(0, 99)}.explode("n"))",
           "{this: range(0, 99)}.collapse()",
       }) {
    EXPECT_THAT(run(query, input), HasSubstr("limits.max_value_bytes (100000)")) << query;
  }
}

TEST(Limits, BoundTheDepthOfBuiltValues) {
  for (const auto* query :
       {"range(0, 9999).fold(1, s -> [s.tally])", R"(range(0, 9999).fold(1, s -> {"a": s.tally}))",
        R"(this.set("a.".repeat(600), 1))", R"(this.set("a.".repeat(99999), 1))",
        R"("[".repeat(99999).parse_json())"}) {
    EXPECT_THAT(run(query), HasSubstr("limits.max_json_depth")) << query;
  }
}

// Copying the tally for each item would take hundreds of times as many steps.
TEST(Limits, BuildingByFoldTakesLinearSteps) {
  const pipeline_policy policy{.limits = {.max_mapping_steps = 200'000}};
  for (const auto* fold :
       {"fold({}, x -> x.tally.merge({x.value.string(): 1}))",
        "fold({}, x -> x.tally.assign({x.value.string(): 1}))",
        "fold([], x -> x.tally.append(x.value))", "fold([], x -> x.tally.concat([x.value]))",
        R"(fold("", x -> x.tally + "" + "a"))",
        "fold(initial: [], query: this.tally.append(this.value))",
        "fold([], x -> if x.value < 0 { x.tally } else { x.tally.append(1) })"}) {
    EXPECT_EQ(run(std::string{"range(0, this)."} + fold + ".length()",
                  message_with_policy(policy, "20000")),
              "20000")
        << fold;
  }
}

}  // namespace
}  // namespace eddy::bloblang::test
