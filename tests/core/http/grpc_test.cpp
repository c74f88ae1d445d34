#include "core/http/grpc.hpp"

#include <gtest/gtest.h>

namespace eddy::grpc {
namespace {

using namespace std::chrono_literals;

header_block with_status(std::string_view text) {
  header_block fields;
  fields.add("grpc-status", text);
  return fields;
}

TEST(grpc, reads_a_timeout_in_each_unit) {
  EXPECT_EQ(parse_timeout("7n"), 7ns);
  EXPECT_EQ(parse_timeout("7u"), 7us);
  EXPECT_EQ(parse_timeout("7m"), 7ms);
  EXPECT_EQ(parse_timeout("7S"), 7s);
  EXPECT_EQ(parse_timeout("7M"), 7min);
  EXPECT_EQ(parse_timeout("7H"), 7h);
}

TEST(grpc, refuses_a_malformed_timeout) {
  for (const auto* text : {"", "S", "1", "1s", "-1S", "1.5S", "1 S", "1SS", "100000000n"}) {
    EXPECT_EQ(parse_timeout(text), std::nullopt) << text;
  }
}

TEST(grpc, a_timeout_beyond_the_clock_does_not_wrap) {
  EXPECT_EQ(parse_timeout("99999999H"), duration::max());
}

TEST(grpc, writes_a_timeout_in_the_finest_unit_that_fits) {
  EXPECT_EQ(format_timeout(99'999'999ns), "99999999n");
  EXPECT_EQ(format_timeout(100ms), "100000u");
  EXPECT_EQ(format_timeout(100s + 999us), "100000m");
  EXPECT_EQ(format_timeout(duration::max()), "2562047H");
}

TEST(grpc, a_timeout_that_has_passed_is_still_positive) {
  EXPECT_EQ(format_timeout(0s), "1n");
  EXPECT_EQ(format_timeout(-1s), "1n");
}

TEST(grpc, tells_its_content_type_from_others) {
  for (const auto* type : {"application/grpc", "Application/GRPC+proto", "application/grpc;a=b"}) {
    EXPECT_TRUE(is_content_type(type)) << type;
  }
  for (const auto* type : {"", "application/grp", "application/grpc-web"}) {
    EXPECT_FALSE(is_content_type(type)) << type;
  }
}

TEST(grpc, the_status_in_the_trailers_comes_first) {
  const auto trailers = with_status("14");
  EXPECT_EQ(status_in(with_status("0"), &trailers), code::unavailable);
  EXPECT_EQ(status_in(with_status("5"), nullptr), code::not_found);
  EXPECT_EQ(status_in({}, nullptr), std::nullopt);
}

TEST(grpc, a_status_that_is_no_code_is_unknown) {
  for (const auto* text : {"17", "256", "-1", "ok", ""}) {
    EXPECT_EQ(status_in(with_status(text), nullptr), code::unknown) << text;
  }
}

TEST(grpc, a_message_is_percent_encoded) {
  EXPECT_EQ(status_fields(code::ok).wire(), "Grpc-Status: 0\r\n");
  EXPECT_EQ(status_fields(code::internal, "5% of\r\né").wire(),
            "Grpc-Status: 13\r\nGrpc-Message: 5%25 of%0D%0A%C3%A9\r\n");
}

TEST(grpc, an_own_error_keeps_its_meaning_as_a_status) {
  for (const auto status : {400U, 401U, 403U, 408U, 429U, 500U, 503U}) {
    EXPECT_EQ(http_status_for(code_for(status)), status);
  }
  EXPECT_EQ(code_for(404), code::unimplemented);
  EXPECT_EQ(code_for(418), code::unknown);
}

TEST(grpc, a_response_counts_by_its_grpc_status) {
  payload body{.content_type = "application/grpc"};
  EXPECT_EQ(effective_status(200, {}, body), 500U);
  EXPECT_EQ(effective_status(200, with_status("14"), body), 503U);
  body.trailers = std::make_shared<header_block>(with_status("0"));
  EXPECT_EQ(effective_status(200, {}, body), 200U);
  EXPECT_EQ(effective_status(502, {}, body), 502U);
  EXPECT_EQ(effective_status(200, with_status("14"), {.content_type = "text/plain"}), 200U);
}

TEST(grpc, a_frame_starts_with_the_length) {
  const std::string message(258, 'x');
  EXPECT_EQ(frame(message), std::string("\0\0\0\1\2", 5) + message);
}

}  // namespace
}  // namespace eddy::grpc
