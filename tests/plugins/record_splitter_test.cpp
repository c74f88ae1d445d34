#include "plugins/lib/response_stage/record_splitter.hpp"

#include <gtest/gtest.h>

namespace eddy::response_stage {
namespace {

/// Splits the text in pieces of this size, and writes the records again.
std::string rewritten(record_format format, std::string_view text, std::size_t piece_size) {
  record_splitter splitter{format};
  std::string out;
  for (std::size_t start = 0; start < text.size(); start += piece_size) {
    auto piece = text.substr(start, piece_size);
    while (const auto next = splitter.next(piece)) next->write(format, next->data, out);
  }
  if (const auto last = splitter.finish()) last->write(format, last->data, out);
  return out;
}

TEST(RecordSplitter, EventsAreTheSameHoweverThePiecesFall) {
  const std::string text =
      "\xEF\xBB\xBF"
      "event: a\r\ndata:1\r\ndata:  2\r\n\r\n:note\rdata\r\rjunk\nid: 7\n\ndata: unfinished\n";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    EXPECT_EQ(rewritten(record_format::events, text, size),
              "event: a\ndata: 1\ndata:  2\n\n:note\ndata: \n\nid: 7\n\n");
  }
}

TEST(RecordSplitter, LinesAreTheSameHoweverThePiecesFall) {
  const std::string text = "\xEF\xBB\xBF[1]\r\n\r\n[2]\n[3]";
  for (std::size_t size = 1; size <= text.size(); ++size) {
    EXPECT_EQ(rewritten(record_format::json_lines, text, size), "[1]\n\n[2]\n[3]\n");
  }
}

TEST(RecordSplitter, DataCannotStartAFieldOrAnEvent) {
  std::string out;
  record{}.write(record_format::events, "a\n\nevent: b\rc", out);
  EXPECT_EQ(out, "data: a\ndata: \ndata: event: b\ndata: c\n\n");
}

}  // namespace
}  // namespace eddy::response_stage
