#include "plugins/support/scanner.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace eddy::support {
namespace {

/// The records, checking that they do not depend on how the bytes arrive.
std::vector<std::string> records_of(std::string_view bytes, const framing& how) {
  std::vector<std::string> first;
  for (std::size_t step = bytes.size(); step >= 1; --step) {
    record_buffer buffer;
    std::vector<std::string> all;
    for (std::size_t at = 0; at < bytes.size(); at += step) {
      buffer.append(bytes.substr(at, step));
      std::ranges::move(buffer.take(how, false), std::back_inserter(all));
    }
    std::ranges::move(buffer.take(how, true), std::back_inserter(all));
    if (step == bytes.size()) first = all;
    EXPECT_EQ(all, first) << step;
  }
  return first;
}

TEST(RecordBuffer, LinesAsWindowsSavesThemReadLikeCleanOnes) {
  EXPECT_THAT(records_of("\xEF\xBB\xBFone\r\n\r\ntwo\r\nthree", {"\n", 100}),
              testing::ElementsAre("one", "two", "three"));
}

TEST(RecordBuffer, ADelimiterMayBeSplitBetweenReads) {
  EXPECT_THAT(records_of("a<>b<c<><>", {"<>", 100, false}), testing::ElementsAre("a", "b<c", ""));
}

TEST(RecordBuffer, RecordsBeforeOneThatIsTooLongAreStillGiven) {
  record_buffer buffer;
  buffer.append("abc\nabcd");
  EXPECT_THAT(buffer.take({"\n", 3}, false), testing::ElementsAre("abc"));
  EXPECT_THROW(buffer.take({"\n", 3}, false), std::length_error);
}

}  // namespace
}  // namespace eddy::support
