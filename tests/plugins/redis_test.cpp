#include <gtest/gtest.h>

#include "core/value/json.hpp"
#include "plugins/lib/redis/protocol.hpp"
#include "plugins/lib/redis/settings.hpp"

namespace eddy::redis {
namespace {

TEST(RedisProtocol, AnArgumentCannotEndItsCommand) {
  std::string wire;
  command{"SET"}.add("p:", "a\r\nb").add(std::chrono::microseconds{1}).append_to(wire);
  EXPECT_EQ(wire, "*3\r\n$3\r\nSET\r\n$6\r\np:a\r\nb\r\n$1\r\n1\r\n");
}

TEST(RedisProtocol, RepliesMayArriveByteByByte) {
  reply_reader reader;
  std::string seen;
  for (const char byte : std::string_view{"+OK\r\n*3\r\n:-7\r\n$-1\r\n*1\r\n$2\r\n\r\n\r\n"
                                          "-LOADING secret\r\n-WRONGTYPE secret\r\n"}) {
    reader.feed({&byte, 1});
    const auto next = reader.next().value();
    if (!next) continue;
    const auto& one = *next;
    seen += one ? json::write(*one) : one.error().summary + (one.error().permanent() ? "!" : "?");
  }
  EXPECT_EQ(seen, R"("OK"[-7,null,["\r\n"]])"
                  "Redis refused the command: LOADING?Redis refused the command: WRONGTYPE!");
}

TEST(RedisUrl, EachSentinelHasAnAddress) {
  const auto parsed = parse_urls("redis://[::1], tcp://:7000/,rediss://u:a@b%2C@host/4").value();
  const std::vector<net::host_port> expected{{"::1", 6379}, {"localhost", 7000}, {"host", 6379}};
  EXPECT_EQ(parsed.addresses, expected);
  EXPECT_EQ(parsed.account.user, "u");
  EXPECT_EQ(parsed.account.password, "a@b,");
  EXPECT_EQ(parsed.database, 4U);
  EXPECT_TRUE(parsed.secure);
}

}  // namespace
}  // namespace eddy::redis
