#include "net/http2/frame_allowance.hpp"

#include <gtest/gtest.h>

namespace eddy::net::http2 {
namespace {

constexpr instant opened{std::chrono::hours{1}};

/// Spends up to `most` frames at once, and returns how many were allowed.
int spend(frame_allowance& allowance, instant now, int most = 5000) {
  int allowed = 0;
  while (allowed < most && allowance.spend(now)) ++allowed;
  return allowed;
}

TEST(frame_allowance, allows_a_burst_and_no_more) {
  frame_allowance allowance;
  EXPECT_EQ(spend(allowance, opened), 1000);
}

TEST(frame_allowance, grows_with_time) {
  frame_allowance allowance;
  spend(allowance, opened, 1000);
  EXPECT_EQ(spend(allowance, opened + std::chrono::seconds{2}), 200);
}

TEST(frame_allowance, a_useful_frame_earns_two) {
  frame_allowance allowance;
  spend(allowance, opened, 1000);
  for (int i = 0; i < 3; ++i) allowance.earn();
  EXPECT_EQ(spend(allowance, opened), 6);
}

TEST(frame_allowance, cannot_be_saved_up_beyond_the_burst) {
  frame_allowance allowance;
  spend(allowance, opened, 1);
  for (int i = 0; i < 5000; ++i) allowance.earn();
  EXPECT_EQ(spend(allowance, opened + std::chrono::hours{1}), 1000);
}

}  // namespace
}  // namespace eddy::net::http2
