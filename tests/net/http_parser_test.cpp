#include "net/http1/http_parser.hpp"

#include <random>

#include <gtest/gtest.h>

#include "parse_in_pieces.hpp"

namespace eddy::net {
namespace {

using subject = http_parser::subject;

template <class Sizes>
std::string outline(subject what, std::string_view wire, Sizes piece_size) {
  const auto got = parse_in_pieces(what, 256, wire, piece_size);
  if (!got) return got.error().status == 0 ? "incomplete" : std::to_string(got.error().status);
  if (got->ended_with_connection) return got->body + "|eof";
  return std::string{got->head.headers.wire()} + '|' + got->body + '|' + got->rest;
}

/// The outcome, checking that it does not depend on where packets end.
std::string parse(subject what, std::string_view wire) {
  const auto whole = outline(what, wire, [&] { return wire.size(); });
  EXPECT_EQ(outline(what, wire, [] { return 1; }), whole);
  std::mt19937 random{1};
  for (int round = 0; round < 200; ++round) {
    EXPECT_EQ(outline(what, wire, [&] { return 1 + (random() % 24); }), whole);
  }
  return whole;
}

TEST(HttpParser, LeavesAPipelinedRequestAlone) {
  EXPECT_EQ(parse(subject::request, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhiGET"),
            "Content-Length: 2\r\n|hi|GET");
}

TEST(HttpParser, JoinsChunksAndDropsTrailers) {
  EXPECT_EQ(parse(subject::request,
                  "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
                  "2;x=y\r\nab\r\n1\r\nc\r\n0\r\nX-Admin: yes\r\n\r\nGET"),
            "Transfer-Encoding: chunked\r\n|abc|GET");
}

TEST(HttpParser, AChunkedBodyMayBeEmpty) {
  EXPECT_EQ(
      parse(subject::response, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n"),
      "||");
}

TEST(HttpParser, RefusesFramingThatServersMayReadDifferently) {
  for (const auto* fields :
       {"Transfer-Encoding: gzip\r\n", "Transfer-Encoding: chunked, gzip\r\n",
        "Transfer-Encoding: chunked\r\nContent-Length: 1\r\n",
        "Content-Length: 1\r\nContent-Length: 2\r\n", "Content-Length : 1\r\n"}) {
    EXPECT_EQ(parse(subject::request, std::string{"POST / HTTP/1.1\r\n"} + fields + "\r\n"), "400")
        << fields;
  }
  EXPECT_EQ(parse(subject::request, "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"),
            "400");
  EXPECT_EQ(parse(subject::request, "POST / HTTP/1.1\r\nTransfer-Encoding: gzip, chunked\r\n\r\n"),
            "501");
}

TEST(HttpParser, TheHeaderLimitCountsAllOfIt) {
  const std::string filler(300, 'a');
  EXPECT_EQ(parse(subject::request, "GET /" + filler + " HTTP/1.1\r\n\r\n"), "414");
  std::string many = "GET / HTTP/1.1\r\n";
  for (int i = 0; i < 50; ++i) many += "A: b\r\n";
  EXPECT_EQ(parse(subject::request, many + "\r\n"), "431");
  const std::string chunked = "POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n";
  for (const auto& body :
       {"1;" + filler, "1;" + filler + "\r\na\r\n0\r\n\r\n", "0\r\nA: " + filler + "\r\n\r\n"}) {
    EXPECT_EQ(parse(subject::request, chunked + body), "431");
  }
}

TEST(HttpParser, AResponseLosesTheFieldsOfItsHop) {
  EXPECT_EQ(parse(subject::response,
                  "HTTP/1.1 200 OK\r\nX-Hop: 1\r\nConnection: x-hop\r\nKeep-Alive: 5\r\nA: 1\r\n"
                  "Content-Length: 0\r\nA: 2\r\n\r\n"),
            "A: 1\r\nA: 2\r\n||");
}

TEST(HttpParser, OnlyTheTokensOfAnOddConnectionFieldCount) {
  EXPECT_EQ(parse(subject::request,
                  "GET / HTTP/1.1\r\nProxy-Connection: two words\r\nA: 1\r\n"
                  "Connection: a=b, close, \"c\"\r\n\r\nGET"),
            "A: 1\r\nConnection: close\r\n||GET");
  for (const auto* field : {"Connection: a b\rA: 1", "Connection: a b\nA: 1", "A: \x01"}) {
    EXPECT_EQ(parse(subject::request, std::string{"GET / HTTP/1.1\r\n"} + field + "\r\n\r\n"),
              "400");
  }
}

TEST(HttpParser, NamesABareLineFeedWhereverPacketsEnd) {
  for (const std::string_view wire :
       {"GET / HTTP/1.1\nA: 1\n\n", "GET / HTTP/1.1\r\nA: 1\n\n", "GET / HTTP/1.1\r\nA: 1\r\n\n"}) {
    for (std::size_t size = 1; size <= wire.size(); ++size) {
      const auto got = parse_in_pieces(subject::request, 256, wire, [&] { return size; });
      ASSERT_FALSE(got);
      EXPECT_NE(got.error().detail.find("bare line feed"), std::string::npos) << size;
    }
  }
  EXPECT_EQ(parse(subject::request, "POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\n\n\n"),
            "Content-Length: 2\r\n|\n\n|");
}

TEST(HttpParser, AStatusLineNeedsNoReason) {
  EXPECT_EQ(parse(subject::response, "HTTP/1.1 200\r\nContent-Length: 1\r\n\r\nx"), "|x|");
}

TEST(HttpParser, OnlyAResponseWithoutFramingEndsWithItsConnection) {
  EXPECT_EQ(parse(subject::response, "HTTP/1.1 200 OK\r\n\r\nabc"), "abc|eof");
  EXPECT_EQ(parse(subject::response, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nabc"),
            "incomplete");
  EXPECT_EQ(parse(subject::response_to_head, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\n"), "||");
}

}  // namespace
}  // namespace eddy::net
