#include <algorithm>
#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "core/value/json.hpp"
#include "plugins/lib/compare/masked_text.hpp"
#include "plugins/lib/compare/noise.hpp"
#include "plugins/lib/compare/pairing.hpp"

namespace eddy::compare {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

const rules& default_rules() {
  static const rules plain{{}, {}, false};
  return plain;
}

reply reply_with(value body) {
  return {.document = value::object{{"body", std::move(body)}},
          .status = "200",
          .body_form = reply::form::json,
          .responded = true};
}

std::vector<std::string> changes_between(std::string_view expected, std::string_view actual) {
  const auto left = reply_with(json::parse(expected, 9).value());
  const auto right = reply_with(json::parse(actual, 9).value());
  std::vector<std::string> all;
  for (const auto& [which, place] : differences_between(left, right, default_rules())) {
    all.push_back(which.field + ' ' + which.text());
  }
  return all;
}

TEST(Comparison, ItemsThatOnlyMovedShowNoOtherDifference) {
  EXPECT_THAT(changes_between("[1,2,2,3]", "[2,3,1,2]"), ElementsAre("body order"));
  EXPECT_THAT(changes_between(R"([{"n":"a","rank":1},{"n":"b","rank":2}])",
                              R"([{"n":"b","rank":1},{"n":"a","rank":2}])"),
              ElementsAre("body order", "body[].rank value"));
}

TEST(Comparison, AChangedOrDroppedItemIsNoChangeOfOrder) {
  EXPECT_THAT(changes_between("[1,2,3]", "[1,3,3]"), ElementsAre("body[] value"));
  EXPECT_THAT(changes_between("[1,2,3]", "[2,3]"), ElementsAre("body length"));
}

TEST(Comparison, KeysThatAreIdsShareAName) {
  EXPECT_THAT(
      changes_between(R"({"17":{"a":1},"sha256_sum":1})", R"({"17":{"a":2},"sha256_sum":2})"),
      ElementsAre("body.*.a value", "body.sha256_sum value"));
}

TEST(Comparison, ShuffledItemsWithNoisyFieldsFindEachOther) {
  std::mt19937 random{1};
  for (const std::size_t count : {2, 5, 40, 3000}) {
    value::array left;
    value::array right;
    for (std::size_t i = 0; i < count; ++i) {
      for (auto* side : {&left, &right}) {
        side->emplace_back(
            value::object{{"key", fmt::format("k{}", i)}, {"kind", i % 2}, {"noise", random()}});
      }
    }
    std::ranges::shuffle(right, random);
    const auto found = pair_items(left, right);
    ASSERT_EQ(found.pairs.size(), count);
    for (const auto& [one, other] : found.pairs)
      EXPECT_EQ(*left[one].find("key"), *right[other].find("key"));
  }
}

TEST(Comparison, AMaskStandsOnlyForItsOwnSpan) {
  const auto equal = [](std::string_view left, std::string_view right) {
    return equal_outside_masks({left, true}, {right, true});
  };
  EXPECT_TRUE(equal("a *** b", "a 1 b 2 b"));
  EXPECT_TRUE(equal("*** and x", "y and ***"));
  EXPECT_TRUE(equal("card ******.", "card 12345678."));
  EXPECT_TRUE(equal("*******", "****42"));
  EXPECT_TRUE(equal("t=***&n=1", "t=&n=1"));
  EXPECT_FALSE(equal("a *** b", "a 1 c"));
  EXPECT_FALSE(equal("t=***", "t=***&n=1"));
  EXPECT_FALSE(equal("t=***", "t=x&n=1"));
  EXPECT_FALSE(equal("************42", "****42"));
  EXPECT_FALSE(equal("******42", "***42"));
  EXPECT_FALSE(equal("***", "*"));
  EXPECT_FALSE(equal("****", "*"));
  EXPECT_FALSE(equal_outside_masks({"***", false}, {"x", true}));
}

/// Returns the regressions in 1,000 trials. The functions give each version's body.
template <class Current, class Candidate>
std::vector<std::string> regressions_of(Current current, Candidate candidate) {
  noise_model model;
  for (int i = 0; i < 1000; ++i) {
    model.add({reply_with(current(i)), reply_with(candidate(i)), reply_with(current(i))},
              default_rules());
  }
  std::vector<std::string> all;
  for (const auto& which : model.seen()) {
    if (model.regressions(which) != 0) all.push_back(which.field + ' ' + which.text());
  }
  return all;
}

TEST(Noise, RandomFieldsOfAnyRangeAreNoRegression) {
  std::mt19937 random{2};
  for (const unsigned range : {2U, 3U, 10U, 50U, 1000U, 1'000'000U}) {
    const auto service = [&](int /*request*/) {
      value body{value::object{{"even", random() % range}, {"rare", random() % 50 == 0}}};
      body.set("nullable", random() % 2 == 0 ? value{} : value{"x"});
      if (random() % 10 == 0) body.set("optional", 1);
      return body;
    };
    EXPECT_THAT(regressions_of(service, service), IsEmpty()) << range;
  }
}

TEST(Noise, ANoisyFieldIsReportedIfOnlyTheCandidateStrays) {
  std::mt19937 random{3};
  const auto current = [&](int /*request*/) {
    value body{value::object{{"cached", random() % 50 == 0}}};
    if (random() % 2 == 0) body.set("optional", 1);
    return body;
  };
  const auto candidate = [](int /*request*/) { return value{value::object{{"cached", true}}}; };
  EXPECT_THAT(regressions_of(current, candidate),
              ElementsAre("body.cached value", "body.optional missing"));
}

}  // namespace
}  // namespace eddy::compare
