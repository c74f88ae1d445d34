#include "net/socket/connection_limit.hpp"

#include <vector>

#include <gtest/gtest.h>

#include "net/socket/transfer_rate.hpp"

namespace eddy::net {
namespace {

struct ConnectionLimit : testing::Test {
  /// Opens connections to `route` until there is no room, and returns how many.
  std::size_t fill(std::string_view ip, std::uint32_t route) {
    for (std::size_t count = 0;; ++count) {
      auto slot = limit.take_regular(client_id(ip));
      if (!slot) slot = limit.take_spare(client_id(ip));
      if (!slot || !slot->assign(route)) return count;
      open.push_back(std::move(*slot));
    }
  }

  connection_limit limit{1024};
  std::vector<connection_slot> open;
};

TEST_F(ConnectionLimit, OneClientGetsAllAndOthersStillGetIn) {
  EXPECT_EQ(fill("192.0.2.1", 1), 384U);
  EXPECT_EQ(fill("192.0.2.1", 2), 24U);
  EXPECT_EQ(fill("192.0.2.2", 1), 12U);
  EXPECT_EQ(fill("192.0.2.3", 3), 12U);
  EXPECT_FALSE(open.front().standing().any());
  EXPECT_TRUE(open.back().standing().both());

  std::vector<connection_slot> probes;
  while (auto slot = limit.take_spare(client_id("192.0.2.1"))) probes.push_back(std::move(*slot));
  EXPECT_EQ(probes.size(), 32U);
  EXPECT_LE(2 * open.size() + probes.size(), 1024U - 128);
}

TEST(ClientId, AnIpv6NetworkIsOneClient) {
  EXPECT_EQ(client_id("2001:db8:0:1::1"), client_id("2001:db8:0:1:ffff::2"));
  EXPECT_NE(client_id("2001:db8:0:1::1"), client_id("2001:db8:0:2::1"));
  EXPECT_NE(client_id("192.0.2.1"), client_id("192.0.2.2"));
}

/// Returns how many samples in a row pass, up to 100, at a minimum of 1000 bytes a second.
template <class Moved>
int samples_passed(Moved moved_by) {
  transfer_rate rate;
  int count = 0;
  while (count < 100 && rate.keeps_up(moved_by(count), 1000)) ++count;
  return count;
}

TEST(TransferRate, FilledBuffersEarnNothingAndBurstsEarnTenSecondsAtMost) {
  EXPECT_EQ(samples_passed([](int) { return 5'000'000; }), 3);
  EXPECT_EQ(samples_passed([](int sample) { return sample; }), 4);
  EXPECT_EQ(samples_passed([](int sample) { return sample == 0 ? 0 : 5'000'000; }), 21);
}

TEST(TransferRate, APeerAtTheMinimumPassesEvenInBursts) {
  EXPECT_EQ(samples_passed([](int sample) { return sample * 500; }), 100);
  EXPECT_EQ(samples_passed([](int sample) { return (sample + 9) / 10 * 5000; }), 100);
}

}  // namespace
}  // namespace eddy::net
