#include "plugins/lib/http_client/url_template.hpp"

#include <gtest/gtest.h>

#include "plugins/lib/http_client/forwarding.hpp"

namespace eddy::http {
namespace {

/// The URL with `content` wherever the pattern has `$`.
std::string expand(std::string pattern, std::string content, std::string_view method = "") {
  pattern.replace(pattern.find('$'), 1, "${! content()" + std::string{method} + " }");
  const auto made = url_template::make(bloblang::interpolation::compile(pattern).value()).value();
  const auto url = made.expand({message{std::move(content)}}, 0);
  return url ? url->server.text() + url->target : "refused";
}

TEST(UrlTemplate, InAQueryAValueStaysOneValue) {
  EXPECT_EQ(expand("http://h/?q=$&x=1", "a&b=2 #"), "http://h/?q=a%26b%3D2%20%23&x=1");
  EXPECT_EQ(expand("http://h/?q=$", "a b&", ".escape_url_query()"), "http://h/?q=a+b%26");
}

TEST(UrlTemplate, InAPathAValueCannotClimbOrStartAQuery) {
  EXPECT_EQ(expand("http://h/files/$", "a/b c?d#%2e"), "http://h/files/a/b%20c%3Fd%23%252e");
  EXPECT_EQ(expand("http://h/files/$", "../admin"), "refused");
  EXPECT_EQ(expand("http://h/files/.$/x", "."), "refused");
  EXPECT_EQ(expand("http://h/files/$", "../a", ".escape_url_query()"), "refused");
}

TEST(UrlTemplate, AValueCannotLeadToAnotherHost) {
  EXPECT_EQ(expand("http://api:80$", "/orders"), "http://api:80/orders");
  EXPECT_EQ(expand("http://node$.internal/", "7"), "http://node7.internal/");
  EXPECT_EQ(expand("http://$.internal/", "a.b"), "http://a.b.internal/");
  for (const auto* hostile : {".example.com/", "@example.com", "0"}) {
    EXPECT_EQ(expand("http://api:80$", hostile), "refused") << hostile;
  }
  EXPECT_EQ(expand("http://$.internal/", "example.com/"), "refused");
  EXPECT_EQ(expand("http://svc-$/", "a.example.com"), "refused");
}

TEST(UrlTemplate, AWholeUrlIsTakenAsItIs) {
  EXPECT_EQ(expand("$", "https://h:1/a%2Fb?x=1&y=2"), "https://h:1/a%2Fb?x=1&y=2");
}

std::string forwarded(std::string_view base, std::string target, std::string_view prefix = "") {
  return forwarded_target(base, {.target = std::move(target)}, prefix);
}

TEST(ForwardedTarget, FollowsTheUrlsOwnPathAndQuery) {
  EXPECT_EQ(forwarded("/", "/a%2Fb?x=1&x=2"), "/a%2Fb?x=1&x=2");
  EXPECT_EQ(forwarded("/v1/?key=k", "/a?x=1"), "/v1/a?key=k&x=1");
  EXPECT_EQ(forwarded("/", "/a?"), "/a?");
}

TEST(ForwardedTarget, LosesItsPrefixInWholeSegments) {
  EXPECT_EQ(forwarded("/", "/api/a", "/api/"), "/a");
  EXPECT_EQ(forwarded("/", "//%61pi/a", "/api"), "/a");
  EXPECT_EQ(forwarded("/", "/api?x=1", "/api"), "/?x=1");
  EXPECT_EQ(forwarded("/", "/api%2Fa%2Fb", "/api"), "/a%2Fb");
  EXPECT_EQ(forwarded("/", "/apiary", "/api"), "/apiary");
}

TEST(AddressRange, ComparesTheLeadingBits) {
  const auto within = [](std::string_view block, std::string_view address) {
    return address_range::parse(block).value().contains(address_range::parse(address).value());
  };
  EXPECT_TRUE(within("172.16.0.0/12", "172.31.255.1"));
  EXPECT_FALSE(within("172.16.0.0/12", "172.32.0.1"));
  EXPECT_TRUE(within("fd00::/8", "fd12::1"));
  EXPECT_FALSE(within("0.0.0.0/0", "::1"));
  EXPECT_FALSE(address_range::parse("10.0.0.0/33"));
}

}  // namespace
}  // namespace eddy::http
