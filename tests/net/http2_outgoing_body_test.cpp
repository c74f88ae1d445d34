#include <deque>
#include <utility>

#include <gtest/gtest.h>

#include "net/http2/outgoing_body.hpp"

namespace eddy::net::http2 {
namespace {

/// Gives its pieces, and then ends or breaks off.
class scripted_stream final : public body_stream {
 public:
  scripted_stream(std::deque<std::string> pieces, bool breaks)
      : pieces_{std::move(pieces)}, breaks_{breaks} {}

  std::optional<std::uint64_t> length() const override { return std::nullopt; }
  bool untouched() const override { return false; }
  void abort() override {}

  future<result<std::string_view>> read() override {
    if (pieces_.empty() && breaks_) co_return fail(fault::unavailable, "broke off");
    if (pieces_.empty()) co_return std::string_view{};
    current_ = std::move(pieces_.front());
    pieces_.pop_front();
    co_return std::string_view{current_};
  }

 private:
  std::deque<std::string> pieces_;
  std::string current_;
  bool breaks_;
};

class http2_outgoing_body : public testing::Test {
 protected:
  void start(payload source) {
    body.start(std::make_shared<payload>(std::move(source)));
    body.keep_for_resending(policy);
  }

  void start_stream(std::deque<std::string> pieces, bool breaks = false) {
    start({.stream = std::make_shared<scripted_stream>(std::move(pieces), breaks)});
  }

  /// Returns up to `window` bytes, as a session would take them.
  std::string send(std::size_t window = SIZE_MAX) {
    std::string sent;
    while (sent.size() < window) {
      if (body.wants_piece()) body.read_piece().take();
      const auto next = body.unsent().substr(0, window - sent.size());
      if (next.empty()) break;
      sent += next;
      body.advance(next.size());
    }
    return sent;
  }

  std::size_t charged() const { return policy.memory->bodies.used(); }

  // NOLINTBEGIN(*-non-private-member-variables-in-classes): the tests use them.
  pipeline_policy policy;
  outgoing_body body;
  // NOLINTEND(*-non-private-member-variables-in-classes)
};

TEST_F(http2_outgoing_body, a_whole_body_starts_again) {
  start({.bytes = "abcdef"});
  EXPECT_EQ(send(4), "abcd");
  ASSERT_TRUE(body.rewind());
  EXPECT_EQ(send(), "abcdef");
}

TEST_F(http2_outgoing_body, a_stream_starts_again_from_any_place) {
  start_stream({"abc", "def", "ghi"});
  for (const auto* start : {"abcd", "ab", "abcdef", "abcdefghi"}) {
    EXPECT_EQ(send(std::string_view{start}.size()), start);
    ASSERT_TRUE(body.rewind());
  }
  EXPECT_EQ(send(), "abcdefghi");
  EXPECT_TRUE(body.last_piece());
}

TEST_F(http2_outgoing_body, a_stream_can_start_again_until_a_mebibyte_is_sent) {
  constexpr std::size_t mebibyte = 1U << 20U;
  start_stream({std::string(mebibyte, 'x'), "y"});
  send(mebibyte);
  ASSERT_TRUE(body.rewind());
  EXPECT_EQ(send().size(), mebibyte + 1);
  EXPECT_FALSE(body.rewind());
}

TEST_F(http2_outgoing_body, the_copy_is_charged_until_it_is_let_go) {
  start_stream({std::string(500'000, 'x')});
  send();
  const auto with_copy = charged();
  EXPECT_GE(with_copy, 500'000U);
  body.stop_keeping();
  EXPECT_LT(charged(), with_copy);
  EXPECT_FALSE(body.rewind());
}

TEST_F(http2_outgoing_body, a_copy_that_is_being_sent_outlasts_the_keeping) {
  start_stream({"abc", "def"});
  send(4);
  ASSERT_TRUE(body.rewind());
  EXPECT_EQ(send(1), "a");
  body.stop_keeping();
  EXPECT_EQ(send(), "bcdef");
}

TEST_F(http2_outgoing_body, a_stream_that_broke_off_cannot_start_again) {
  start_stream({"abc"}, true);
  EXPECT_EQ(send(), "abc");
  EXPECT_TRUE(body.failure());
  EXPECT_FALSE(body.rewind());
}

TEST_F(http2_outgoing_body, a_stopped_body_cannot_start_again) {
  start({.bytes = "abc"});
  body.stop();
  EXPECT_FALSE(body.rewind());
}

}  // namespace
}  // namespace eddy::net::http2
