#include "core/config/flat_tree.hpp"

#include <gtest/gtest.h>

namespace eddy::config {
namespace {

node kafka_output() {
  const node list{.kind = node_kind::list, .children = {text_entry("", "a:1")}, .key = "addresses"};
  return map_entry("kafka", {list, text_entry("topic", "3:|;"), node{.key = "key"}});
}

TEST(FlatTree, WritesTheFormThatJournalsHaveDigestsOf) {
  std::string text;
  flat_tree{kafka_output()}.append_to(text);
  EXPECT_EQ(text, "5:kafka0:9:addresses0:0:3:a:1;;5:topic4:3:|;;3:key0:;;");
}

TEST(FlatTree, ExpandsToTheSameKindsKeysAndTexts) {
  const auto tree = flat_tree{kafka_output()}.expand();
  EXPECT_EQ(tree.key, "kafka");
  ASSERT_TRUE(tree.is_map());
  ASSERT_EQ(tree.children.size(), 3U);
  ASSERT_TRUE(tree.find("addresses")->is_list());
  EXPECT_EQ(tree.find("addresses")->children.at(0).text, "a:1");
  EXPECT_TRUE(tree.find("topic")->is_scalar());
  EXPECT_EQ(tree.find("topic")->text, "3:|;");
  EXPECT_TRUE(tree.find("key")->is_null());
}

}  // namespace
}  // namespace eddy::config
