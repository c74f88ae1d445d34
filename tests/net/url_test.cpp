#include "net/http/url.hpp"

#include <gtest/gtest.h>

namespace eddy::net {
namespace {

std::string path_of(std::string target) {
  http_request request{.method = "GET", .target = std::move(target)};
  request.headers.add("Host", "example.com");
  return normalise_target(request) ? request.path : "refused";
}

TEST(RequestTarget, ChecksSeeOneSpellingOfEachPath) {
  for (const auto* target : {"/orders", "//orders", "/%6frders?a=/../", "/%2Forders", "/orders;v=1",
                             "/;/orders", "http://h/orders"}) {
    EXPECT_EQ(path_of(target), "/orders") << target;
  }
  EXPECT_EQ(path_of("/.well-known/a..b/..."), "/.well-known/a..b/...");
}

TEST(RequestTarget, WhatAnUpstreamMightResolveIsRefused) {
  for (const auto* target :
       {"/a/../b", "/a/./b", "/a/%2e%2E/b", "/a%2F..", "/a/..;x/b", "/a\\..\\b", "/a\\b", "/a%00",
        "/a%zz", "/a#b", "orders", "http://user@h/"}) {
    EXPECT_EQ(path_of(target), "refused") << target;
  }
}

TEST(RequestTarget, NeedsAHostOfTheRightShape) {
  const auto accepted = [](const char* host) {
    http_request request{.method = "GET", .target = "/"};
    request.headers.add("Host", host);
    return normalise_target(request).has_value();
  };
  for (const auto* host : {"a.example:80", "[::1]:80", ""}) EXPECT_TRUE(accepted(host)) << host;
  for (const auto* host : {"a:b", "a:1:2", "[[", "a/b", "me@a"})
    EXPECT_FALSE(accepted(host)) << host;
}

TEST(Url, ReadsEachPart) {
  const auto parsed = parse_url("HTTPS://me:p%40ss@[::1]:8443?q=a b%25#part").value();
  EXPECT_EQ(parsed.server.text(), "https://[::1]:8443");
  EXPECT_EQ(parsed.server.address, (host_port{"::1", 8443}));
  EXPECT_EQ(parsed.target, "/?q=a%20b%25");
  EXPECT_EQ(parsed.userinfo, "me:p@ss");
  EXPECT_EQ(parse_url("http://example.com").value().server.address.port, 80);
}

TEST(Url, NeedsASchemeAHostAndAUsablePort) {
  for (const auto* text :
       {"localhost:80", "ftp://h/", "http:///a", "http://h:0", "http://h:65536", "http://a b/"}) {
    EXPECT_FALSE(parse_url(text)) << text;
  }
}

}  // namespace
}  // namespace eddy::net
