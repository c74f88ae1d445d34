#include <gtest/gtest.h>

#include "plugins/lib/journal/entry.hpp"

namespace eddy::journal {
namespace {

using namespace std::string_literals;

/// One message with an empty body and the input's `kafka_tombstone_message`, as version 1 wrote it.
message from_version_1(char marks, const std::string& tombstone) {
  const auto content = "\x01\x02\x07\x09"s + marks + "\x01\x17kafka_tombstone_message\x01\x03" +
                       static_cast<char>(tombstone.size()) + tombstone + "\0\0\0"s;
  return decode(content, std::make_shared<exchange>()).messages.at(0);
}

TEST(JournalEntry, ATombstoneOfVersion1StaysOne) {
  constexpr char rewritten = 1;
  EXPECT_TRUE(from_version_1(0, "true").body()->tombstone);
  EXPECT_FALSE(from_version_1(0, "false").body()->tombstone);
  EXPECT_FALSE(from_version_1(rewritten, "true").body()->tombstone);
}

TEST(JournalEntry, KeepsItsOrderAndLane) {
  const batch messages{from_version_1(0, "false")};
  for (const auto& order : {stored_order{}, {true, std::nullopt}, {true, 0}, {true, UINT64_MAX}}) {
    const auto stored = decode(encode(messages, order, false), std::make_shared<exchange>()).order;
    EXPECT_EQ(stored.ordered, order.ordered);
    EXPECT_EQ(stored.lane, order.lane);
  }
}

}  // namespace
}  // namespace eddy::journal
