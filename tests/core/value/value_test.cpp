#include "core/value/value.hpp"

#include <cmath>
#include <limits>
#include <thread>

#include <gtest/gtest.h>

namespace eddy {
namespace {

TEST(Value, HoldsTextOfAnyLength) {
  for (std::string text; text.size() < 60; text += '\0') {
    EXPECT_EQ(value{text}.text(), text);
    EXPECT_EQ(value::bytes(text).text(), text);
  }
}

TEST(Value, ViewsOfAnotherKindAreEmpty) {
  const value list = value::array{1, 2};
  EXPECT_TRUE(list.text().empty());
  EXPECT_TRUE(list.members().empty());
  EXPECT_EQ(list.find("a"), nullptr);
  EXPECT_TRUE(value{7}.items().empty());
}

TEST(Value, AnObjectSortsItsKeysAndKeepsTheLastOfEach) {
  EXPECT_EQ(to_text(value::object{{"b", 1}, {"é", 2}, {"a", 3}, {"b", 4}, {"", 5}}),
            R"({"":5,"a":3,"b":4,"é":2})");
  value::object many;
  for (int n = 0; n < 100; ++n) many.emplace_back(std::to_string(n % 3), n);
  EXPECT_EQ(to_text(many), R"({"0":99,"1":97,"2":98})");
}

TEST(Value, ChangingACopyLeavesTheOriginal) {
  const value original = value::object{{"a", value::array{1, 2}}, {"b", 2}};
  auto copy = original;
  auto list = copy.take("a");
  list.push_back(3);
  list.erase(std::size_t{0});
  copy.set("a", list);
  copy.erase("b");
  EXPECT_EQ(to_text(copy), R"({"a":[2,3]})");
  EXPECT_EQ(to_text(original), R"({"a":[1,2],"b":2})");
}

TEST(Value, ASoleOwnerChangesItInPlace) {
  value list = value::array{1, 2};
  const auto* before = list.items().data();
  list.set(std::size_t{0}, 9);
  EXPECT_EQ(list.items().data(), before);
}

TEST(Value, WeightFollowsChangesAndCountsSharedParts) {
  const value text = std::string(1000, 'x');
  value changed = value::object{{"a", text}, {"b", 1}};
  changed.set("c", changed.take("a"));
  changed.erase("b");
  EXPECT_EQ(changed.weight(), (value{value::object{{"a", nullptr}, {"c", text}}}.weight()));
  EXPECT_GT((value{value::array{text, text}}.weight()), 2000U);
}

TEST(Value, NumbersCompareAcrossKindsWithoutRounding) {
  EXPECT_EQ(value{3}, value{3.0});
  EXPECT_EQ(value::numeral("1.10"), value{1.1});
  EXPECT_NE(value{9007199254740993}, value{9007199254740992.0});
  EXPECT_NE(value{-1}, value{std::numeric_limits<std::uint64_t>::max()});
  EXPECT_TRUE(compare_numbers(value::numeral("-9223372036854775809"),
                              std::numeric_limits<std::int64_t>::min()) < 0);
  EXPECT_NE(value{1}, value{true});
  EXPECT_NE(value{1}, value{"1"});
}

TEST(Value, RefusesWhatJsonCannotHold) {
  EXPECT_THROW(value{std::nan("")}, std::logic_error);
  EXPECT_EQ(value::numeral("9e308").to_double(), std::nullopt);
  value nested;
  while (nested.depth() < value::max_depth) nested = value::array(1, nested);
  EXPECT_THROW(value{value::array(1, nested)}, std::logic_error);
}

TEST(Value, PrintsAsInterpolationDoes) {
  EXPECT_EQ(to_text("a\"b"), "a\"b");
  EXPECT_EQ(to_text({}), "null");
  EXPECT_EQ(to_text(2.5), "2.5");
  EXPECT_EQ(to_text(timestamp{1709243998, 120'000'000, 7200}), "2024-02-29T23:59:58.12+02:00");
}

TEST(Value, CopiesCanBeChangedOnOtherThreads) {
  const value shared = value::array{std::string(100, 'x')};
  {
    std::vector<std::jthread> threads(4);
    for (auto& thread : threads) {
      thread = std::jthread{[&shared] {
        for (int round = 0; round < 10'000; ++round) value{shared}.push_back(round);
      }};
    }
  }
  EXPECT_EQ(shared, value{value::array{std::string(100, 'x')}});
}

}  // namespace
}  // namespace eddy
