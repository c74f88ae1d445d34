#include "core/http/multipart.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace eddy {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

message form(std::string body, std::string type = "multipart/form-data; boundary=B") {
  return {make_payload(pipeline_policy::defaults(), std::move(body), std::move(type)), {}};
}

std::vector<std::string> bodies_of(const message& whole) {
  const auto parts = multipart::split(whole);
  if (!parts) return {parts.error().summary};
  std::vector<std::string> bodies;
  for (const auto& part : *parts) bodies.push_back(part.body()->bytes);
  return bodies;
}

TEST(Multipart, ContentThatResemblesTheBoundaryStaysContent) {
  EXPECT_THAT(
      bodies_of(form("preamble\r\n--B\r\n\r\na --B\r\n--Bx\r\n--B \r\n\r\n\r\n--B--\r\nend")),
      ElementsAre("a --B\r\n--Bx", ""));
}

TEST(Multipart, BareLineFeedsGiveTheSameParts) {
  EXPECT_THAT(bodies_of(form("--B\nContent-Type: text/plain\n\none\n--B\n\ntwo\n--B--")),
              ElementsAre("one", "two"));
}

TEST(Multipart, ABodyThatIsCutShortIsRefused) {
  EXPECT_THAT(bodies_of(form("--B\r\n\r\none\r\n--B\r\n\r\ntw")),
              ElementsAre(HasSubstr("closing boundary")));
  EXPECT_THAT(bodies_of(form("text")), ElementsAre(HasSubstr("never appears")));
  EXPECT_THAT(bodies_of(form("", "multipart/mixed")), ElementsAre(HasSubstr("no usable boundary")));
}

TEST(Multipart, JoiningAndSplittingKeepsNamesAndBytes) {
  const auto first = multipart::split(
      form("--B\r\nContent-Disposition: form-data; filename=\"a;\\\"b\\\".txt\"; name=doc\r\n"
           "Content-Type: text/csv\r\n\r\n1,2\r\n\r\n--B--\r\n",
           "Multipart/Form-Data; charset=utf-8; BOUNDARY=\"B\""));
  const auto again = multipart::split({multipart::join(first.value()).value(), {}});
  ASSERT_EQ(again.value().size(), 1U);
  const auto& part = again->front();
  EXPECT_EQ(part.body()->bytes, "1,2\r\n");
  EXPECT_EQ(part.content_type(), "text/csv");
  EXPECT_EQ(part.meta.find("http_server_part_name")->text(), "doc");
  EXPECT_EQ(part.meta.find("http_server_part_filename")->text(), "a;\"b\".txt");
}

TEST(Multipart, JoiningReplacesTheBoundaryAndNoOtherParameter) {
  for (const std::string others :
       {R"(multipart/related; start="; boundary=B"; )", "multipart/mixed; old-boundary=B; "}) {
    for (const auto* boundary :
         {"boundary=B", R"(boundary="B")", R"(boundary="B"x)", "Boundary = B"}) {
      const auto joined = multipart::join({message{"one"}}, others + boundary + "; a=b").value();
      EXPECT_THAT(joined->content_type, AllOf(StartsWith(others), EndsWith("; a=b")));
      EXPECT_THAT(bodies_of({joined, {}}), ElementsAre("one"));
    }
  }
}

}  // namespace
}  // namespace eddy
