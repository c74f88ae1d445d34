#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "plugins/lib/archive/shipped_name.hpp"
#include "plugins/lib/s3/bucket.hpp"
#include "plugins/lib/s3/response.hpp"

namespace eddy::s3 {
namespace {

/// Signs as the examples in S3's documentation of Signature Version 4 do.
std::string example_signature(std::string method, std::string target, const named_values& headers,
                              std::string_view body = {}) {
  constexpr std::time_t may_24_2013 = 1'369'353'600;
  net::upstream_request asked{std::move(method), std::move(target)};
  asked.headers.add("Host", "examplebucket.s3.amazonaws.com");
  for (const auto& [name, text] : headers) asked.headers.add(name, text);
  signer example{{"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"}, "us-east-1"};
  auto the_day_before = asked;
  example.sign(the_day_before, sha256_hex(body), may_24_2013 - 1);
  example.sign(asked, sha256_hex(body), may_24_2013);
  return std::string{asked.headers.find("Authorization").value_or("")};
}

TEST(S3Signer, MatchesThePublishedExamples) {
  using testing::EndsWith;
  EXPECT_EQ(example_signature("GET", "/test.txt", {{"Range", "bytes=0-9"}}),
            "AWS4-HMAC-SHA256 Credential=AKIAIOSFODNN7EXAMPLE/20130524/us-east-1/s3/aws4_request, "
            "SignedHeaders=host;range;x-amz-content-sha256;x-amz-date, "
            "Signature=f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
  EXPECT_THAT(example_signature("PUT", "/test%24file.text",
                                {{"Date", "Fri,   24 May 2013 00:00:00 GMT "},
                                 {"x-amz-storage-class", "REDUCED_REDUNDANCY"}},
                                "Welcome to Amazon S3."),
              EndsWith("98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd"));
  EXPECT_THAT(example_signature("GET", "/?" + canonical_query({{"lifecycle", ""}}), {}),
              EndsWith("fea454ca298b7da1c68078a5d1bdbfbbe0d65c699e0f91ac7a200a0136783543"));
  EXPECT_THAT(
      example_signature("GET", "/?" + canonical_query({{"prefix", "J"}, {"max-keys", "2"}}), {}),
      EndsWith("34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7"));
}

bucket_access located(const bucket_fields& given, std::map<std::string, std::string> set = {}) {
  set.insert({{"AWS_ACCESS_KEY_ID", "id"}, {"AWS_SECRET_ACCESS_KEY", "secret"}});
  return given.locate([&](const std::string& name) { return std::optional{set[name]}; });
}

std::string bucket_url(const bucket_fields& given, std::map<std::string, std::string> set = {}) {
  const auto found = located(given, std::move(set));
  return found.server.base_url() + found.root;
}

TEST(S3Bucket, IsASubdomainOnlyWhereThatCanWork) {
  EXPECT_EQ(bucket_url({"logs"}), "https://logs.s3.us-east-1.amazonaws.com");
  EXPECT_EQ(bucket_url({"logs"}, {{"AWS_REGION", "cn-north-1"}}),
            "https://logs.s3.cn-north-1.amazonaws.com.cn");
  EXPECT_EQ(bucket_url({"a.b", "eu-west-1"}), "https://s3.eu-west-1.amazonaws.com/a.b");
  EXPECT_EQ(bucket_url({"logs", "", "https://s3.test"}), "https://logs.s3.test");
  EXPECT_EQ(bucket_url({"logs", "", "https://s3.test", true}), "https://s3.test/logs");
  EXPECT_EQ(bucket_url({"logs", "", "http://minio:9000"}), "http://minio:9000/logs");
  EXPECT_EQ(bucket_url({"logs"}, {{"AWS_ENDPOINT_URL", "http://[::1]:1"}}), "http://[::1]:1/logs");
  EXPECT_THROW(bucket_url({"logs"}, {{"AWS_REGION", "a.test/"}}), std::runtime_error);
}

TEST(S3Bucket, TakesNoTokenFromTheEnvironmentForAKeyInTheConfig) {
  bucket_fields given{"logs"};
  EXPECT_EQ(located(given, {{"AWS_SESSION_TOKEN", "t"}}).key.token, "t");
  given.credentials.id = given.credentials.secret = "own";
  EXPECT_EQ(located(given, {{"AWS_SESSION_TOKEN", "t"}}).key.token, "");
}

TEST(S3Key, HasNoSegmentThatAServerCouldResolve) {
  EXPECT_EQ(object_key("../a/./b..c/...\\..").value(), "%2E%2E/a/%2E/b..c/...\\%2E%2E");
  EXPECT_TRUE(object_key(std::string(1024, 'k')));
  for (const auto& bad :
       {std::string{}, std::string{"//"}, std::string{"\xff"}, std::string(1025, 'k')}) {
    EXPECT_FALSE(object_key(bad));
  }
}

TEST(S3Listing, IsNeverTakenAsCompleteWhenItIsNot) {
  const auto page = listing::parse(
      "<ListBucketResult><IsTruncated>true</IsTruncated><NextContinuationToken>007"
      "</NextContinuationToken><Contents><Key>a&amp;b</Key><Size>5</Size></Contents>"
      "</ListBucketResult>");
  ASSERT_TRUE(page);
  EXPECT_EQ(page->continuation_token, "007");
  EXPECT_THAT(page->objects, testing::ElementsAre(testing::FieldsAre("a&b", 5)));
  EXPECT_FALSE(
      listing::parse("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"));
  EXPECT_FALSE(listing::parse("<html>hello</html>"));
}

TEST(ShippedName, KeepsTimesAndWidensThoseThatItCannotHold) {
  using archive::time_span;
  const auto round_trip = [](time_span times) {
    const auto name = archive::shipped_name("20260101T000000.000Z-ab.jsonl.zst", times);
    EXPECT_LT(archive::before_shipped_names(times.last), name);
    return archive::times_in_shipped_name(name).value();
  };
  EXPECT_THAT(round_trip({1'767'225'600'089, 1'788'912'000'008}),
              testing::FieldsAre(1'767'225'600'089, 1'788'912'000'008));
  EXPECT_THAT(round_trip({-5, std::int64_t{1} << 60U}),
              testing::FieldsAre(time_span::all().first, time_span::all().last));
  EXPECT_FALSE(archive::times_in_shipped_name("notes.txt"));
}

}  // namespace
}  // namespace eddy::s3
