#include "plugins/lib/kafka/partitioner.hpp"

#include <gtest/gtest.h>

#include "plugins/lib/kafka/cluster_view.hpp"

namespace eddy::kafka {
namespace {

/// Broker 1 is up, and broker 2 is down.
cluster_view cluster_led_by(const std::vector<std::int32_t>& leaders) {
  cluster_view::topic orders;
  for (const auto leader : leaders) orders.partitions.push_back({leader, instant{}});
  return {never,
          {{1, {"a:9092"}}, {2, {"b:9092", "does not respond"}}},
          std::make_shared<cluster_view::topic_map>(cluster_view::topic_map{{"orders", orders}})};
}

TEST(Partitioner, AKeyKeepsItsPartitionWhileThatIsDown) {
  partition_chooser chooser{partitioning::murmur2_hash};
  const auto usual = chooser.choose(cluster_led_by({1, 1, 1}), "orders", "key");
  ASSERT_TRUE(usual);
  EXPECT_EQ(chooser.choose(cluster_led_by({2, 2, 2}), "orders", "key"), usual);
}

TEST(Partitioner, FindsTheOnlyPartitionThatIsAvailable) {
  std::vector<std::int32_t> leaders(100, 2);
  leaders[37] = 1;
  const auto cluster = cluster_led_by(leaders);
  for (const auto method :
       {partitioning::fnv1a_hash, partitioning::random, partitioning::round_robin}) {
    partition_chooser chooser{method};
    for (int i = 0; i < 200; ++i) {
      ASSERT_EQ(chooser.choose(cluster, "orders", std::nullopt), 37);
      chooser.end_batch();
    }
  }
}

TEST(Partitioner, ChoosesNothingIfAllIsDownOrUnknown) {
  partition_chooser chooser{partitioning::round_robin};
  EXPECT_FALSE(chooser.choose(cluster_led_by({2, -1}), "orders", std::nullopt));
  EXPECT_FALSE(chooser.choose(cluster_led_by({1}), "other", std::nullopt));
}

TEST(Partitioner, RecordsWithoutAKeyShareAPartitionWithinABatch) {
  const auto cluster = cluster_led_by({1, 2, 1, -1, 1});
  partition_chooser chooser{partitioning::fnv1a_hash};
  const auto first = chooser.choose(cluster, "orders", std::nullopt);
  for (int i = 0; i < 20; ++i) EXPECT_EQ(chooser.choose(cluster, "orders", std::nullopt), first);
}

}  // namespace
}  // namespace eddy::kafka
