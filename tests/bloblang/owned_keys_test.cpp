#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bloblang/mapping.hpp"

namespace eddy::bloblang {
namespace {

named_keys keys_in(std::string_view source) {
  named_keys keys;
  EXPECT_TRUE(mapping::compile(source, &keys)) << source;
  return keys;
}

TEST(OwnedKeys, AreThoseSetWithoutBeingRead) {
  for (const auto* source :
       {"meta a = 1", "meta a = @b", R"(meta a = query("a"))", "if @b == 1 { meta a = 1 }",
        R"(meta = {"a": {"inner": 1}})", R"(meta = @.assign({"a": 1}))",
        "let m = {\"a\": {\"inner\": 1}}\nmeta = $m", "let v = @a\nlet v = 1\nmeta a = $v",
        R"(meta = {"a": 1}.assign(@).assign({"a": 2}))", "meta a = 1\nmeta a = @a | 2",
        "if true { meta a = 1 } else if @a == 1 { root = 1 }"}) {
    EXPECT_THAT(keys_in(source).owned, testing::ElementsAre("a")) << source;
  }
  EXPECT_THAT(keys_in(R"(meta = {"x": {"a": 1}}.x)").owned, testing::Contains("a"));
}

TEST(OwnedKeys, AreNotThoseThatTheStatementReadsOrRemoves) {
  for (const auto* source :
       {"meta a = @a | 1", R"(meta a = meta("a").or(1))", "meta a = metadata().a",
        R"(meta a = @.get("a"))", R"(meta a = metadata_values("a").join(","))",
        "if @a == null { meta a = 1 }", "if @a != null { root = 1 } else { meta a = 1 }",
        R"(meta = {"a": @a})", "meta a = deleted()", "let v = @a\nlet w = $v\nmeta a = $w",
        "let all = @\nmeta a = $all.a", "let v = @a\nif $v == null { meta a = 1 }",
        R"(meta = {"a": 1}.assign(@))"}) {
    EXPECT_THAT(keys_in(source).owned, testing::IsEmpty()) << source;
  }
}

TEST(OwnedKeys, MayBeReadFirst) {
  EXPECT_THAT(keys_in("root.a = @a\nmeta a = 1\nmeta b = 1\nroot.b = @b").read_first,
              testing::ElementsAre("a"));
}

}  // namespace
}  // namespace eddy::bloblang
