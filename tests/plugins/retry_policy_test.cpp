#include "plugins/lib/http_client/retry_policy.hpp"

#include <gtest/gtest.h>

namespace eddy::http::retry_policy_test {
namespace {

using namespace std::chrono_literals;
using statuses = std::vector<unsigned>;

void expect_class(const client_settings& settings, const statuses& all, status_class expected) {
  for (const auto status : all) EXPECT_EQ(classify_status(settings, status), expected) << status;
}

TEST(ClassifyStatus, Defaults) {
  const client_settings settings;
  expect_class(settings, {101, 200, 204, 299}, status_class::success);
  expect_class(settings, {300, 304, 307, 400, 404, 409, 413, 499}, status_class::permanent);
  expect_class(settings, {401, 403}, status_class::access_denied);
  expect_class(settings, {408, 500, 501, 503, 599, 999}, status_class::retriable);
  expect_class(settings, {429}, status_class::throttled);
}

TEST(ClassifyStatus, EachListOverridesTheDefaults) {
  const statuses listed{200, 302, 401, 404, 429, 503};
  client_settings succeeding;
  succeeding.successful_on = listed;
  expect_class(succeeding, listed, status_class::success);
  client_settings backing_off;
  backing_off.backoff_on = listed;
  expect_class(backing_off, listed, status_class::throttled);
  client_settings dropping;
  dropping.drop_on = listed;
  expect_class(dropping, listed, status_class::permanent);
}

TEST(ClassifyStatus, DropOnOverridesBackoffOnWhichOverridesSuccessfulOn) {
  client_settings settings;
  settings.successful_on = {500, 501, 502};
  settings.backoff_on = statuses{501, 502};
  settings.drop_on = {502};
  expect_class(settings, {500}, status_class::success);
  expect_class(settings, {501}, status_class::throttled);
  expect_class(settings, {502}, status_class::permanent);
}

TEST(ClassifyStatus, A429OutsideBackoffOnIsStillRetriable) {
  client_settings settings;
  settings.backoff_on.emplace();
  expect_class(settings, {429}, status_class::retriable);
}

TEST(ShouldFollowRedirect, OnlyForRedirectStatuses) {
  const client_settings settings;
  for (const auto status : {301U, 302U, 303U, 307U, 308U}) {
    EXPECT_TRUE(should_follow_redirect(settings, response_use::read, status)) << status;
  }
  for (const auto status : {200U, 300U, 304U, 305U, 404U}) {
    EXPECT_FALSE(should_follow_redirect(settings, response_use::read, status)) << status;
  }
}

TEST(ShouldFollowRedirect, AProxiedRedirectOnlyIfConfigured) {
  for (const auto use : {response_use::proxied, response_use::proxied_whole}) {
    client_settings settings;
    EXPECT_FALSE(should_follow_redirect(settings, use, 307));
    settings.follow_redirects = redirect_scope::same_host;
    EXPECT_TRUE(should_follow_redirect(settings, use, 307));
  }
}

TEST(ShouldFollowRedirect, NotForAStatusThatTheConfigLists) {
  client_settings settings;
  settings.successful_on = {301};
  settings.drop_on = {302};
  settings.backoff_on = statuses{303};
  for (const auto status : {301U, 302U, 303U}) {
    EXPECT_FALSE(should_follow_redirect(settings, response_use::read, status)) << status;
  }
  EXPECT_TRUE(should_follow_redirect(settings, response_use::read, 307));
}

TEST(ClassifyFailure, OnlyAFailedConnectProvesThatNothingWasSent) {
  using enum net::call_failure::stage;
  const auto classify = [](fault kind, net::call_failure::stage when) {
    return classify_failure({error{kind, "failed"}, when});
  };
  EXPECT_EQ(classify(fault::delivery, connecting), attempt_result::not_sent);
  EXPECT_EQ(classify(fault::timeout, connecting), attempt_result::not_sent);
  EXPECT_EQ(classify(fault::delivery, stale), attempt_result::maybe_sent);
  EXPECT_EQ(classify(fault::timeout, sent), attempt_result::maybe_sent);
  EXPECT_EQ(classify(fault::refused, sent), attempt_result::done);
  EXPECT_EQ(classify(fault::timeout, own_side), attempt_result::done);
}

TEST(DecideResend, ACallersRequestMustBeIdempotent) {
  for (const auto* method : {"GET", "HEAD", "PUT", "DELETE", "OPTIONS", "TRACE"}) {
    EXPECT_EQ(decide_resend({method, sender::caller}), retry_decision::retry) << method;
  }
  for (const auto* method : {"POST", "PATCH", "PURGE", "get"}) {
    EXPECT_EQ(decide_resend({method, sender::caller}), retry_decision::not_idempotent) << method;
    EXPECT_EQ(decide_resend({method, sender::mirror}), retry_decision::not_idempotent) << method;
    EXPECT_EQ(decide_resend({method, sender::source}), retry_decision::retry) << method;
  }
}

TEST(DecideResend, NeverOnceAStreamedBodyHasBeenRead) {
  for (const auto from : {sender::caller, sender::source, sender::mirror}) {
    EXPECT_EQ(decide_resend({"PUT", from, true}), retry_decision::body_consumed);
  }
}

struct row {
  const char* name;
  retry_state state;
  retry_decision expected;
};

void expect_decisions(const client_settings& settings, std::initializer_list<row> rows) {
  for (const auto& [name, state, expected] : rows) {
    EXPECT_EQ(decide_retry(settings, state), expected) << name;
  }
}

using enum attempt_result;
using enum retry_decision;

constexpr request_traits get{"GET", sender::caller};
constexpr request_traits post{"POST", sender::caller};
constexpr request_traits streamed_put{"PUT", sender::caller, true};
constexpr request_traits from_input{"POST", sender::source};
constexpr request_traits from_mirror{"GET", sender::mirror};

constexpr auto ignored = response_use::ignored;
constexpr auto proxied = response_use::proxied;
constexpr auto proxied_whole = response_use::proxied_whole;
constexpr bool responded = true;

TEST(DecideRetry, WithRetriesUnset) {
  expect_decisions(
      client_settings{},
      {
          {"done", {done, 0, get}, not_retriable},
          {"mirror", {not_sent, 0, from_mirror}, mirrored},
          {"third retry", {maybe_sent, 2, get}, retry},
          {"fourth retry", {maybe_sent, 3, get}, retries_exhausted},
          {"POST not sent", {not_sent, 0, post}, retry},
          {"POST maybe sent", {maybe_sent, 0, post}, not_idempotent},
          {"POST throttled", {throttled, 0, post, ignored, responded}, not_idempotent},
          {"GET throttled", {throttled, 0, get, ignored, responded}, retry},
          {"streamed body", {maybe_sent, 0, streamed_put}, body_consumed},
          {"proxied 5xx", {maybe_sent, 0, get, proxied, responded}, response_is_proxied},
          {"proxied, no response", {maybe_sent, 0, get, proxied}, retry},
          {"joined 5xx", {maybe_sent, 0, get, proxied_whole, responded}, retry},
          {"input to an output", {not_sent, 0, from_input, ignored}, left_to_host},
          {"polling input", {not_sent, 0, from_input, response_use::fetched}, left_to_host},
          {"input to a processor", {maybe_sent, 0, from_input, response_use::read}, retry},
          {"processor's limit", {maybe_sent, 3, from_input, response_use::read}, retries_exhausted},
      });
}

TEST(DecideRetry, AnOutageOfThreeRetryPeriodsEndsTheDefaultRetries) {
  client_settings settings;
  settings.retry_period = 2s;
  expect_decisions(
      settings,
      {
          {"shorter", {not_sent, 0, post, ignored, !responded, 5999ms}, retry},
          {"as long", {not_sent, 0, post, ignored, !responded, 6s}, long_outage},
          {"no caller", {not_sent, 0, from_input, response_use::read, !responded, 1h}, retry},
      });
}

TEST(DecideRetry, WithRetriesSet) {
  client_settings settings;
  settings.retries = 5;
  expect_decisions(settings,
                   {
                       {"done", {done, 0, get}, not_retriable},
                       {"mirror", {not_sent, 0, from_mirror}, mirrored},
                       {"fifth retry", {maybe_sent, 4, get}, retry},
                       {"sixth retry", {maybe_sent, 5, get}, retries_exhausted},
                       {"POST maybe sent", {maybe_sent, 0, post}, retry},
                       {"proxied 5xx", {maybe_sent, 0, post, proxied, responded}, retry},
                       {"input to an output", {not_sent, 0, from_input, ignored}, retry},
                       {"long outage", {not_sent, 0, post, ignored, !responded, 1h}, retry},
                   });
  settings.retries = 0;
  expect_decisions(settings, {{"zero is not unset", {not_sent, 0, get}, retries_exhausted}});
}

}  // namespace
}  // namespace eddy::http::retry_policy_test
