#include "plugins/lib/http_client/upstream_set.hpp"

#include <map>

#include <gtest/gtest.h>

namespace eddy::http::upstream_set_test {
namespace {

using namespace std::chrono_literals;

/// Counts timers and runs nothing, so that no test opens a connection.
struct idle_scheduler final : scheduler {
  void post(std::function<void()> /*task*/) override {}
  void after(duration /*delay*/, std::function<void()> /*task*/) override { ++timers; }
  executor& workers() override { return *this; }
  executor& blocking_pool() override { return *this; }

  int timers = 0;
};

/// How often each server was picked, by its host name.
using pick_counts = std::map<std::string, int>;

struct UpstreamSet : testing::Test {
  UpstreamSet() { log::configure({.threshold = log::level::off}); }
  ~UpstreamSet() override { log::configure({}); }

  static std::shared_ptr<upstream_set> set_of(std::initializer_list<std::string> hosts) {
    std::vector<net::origin> origins;
    for (const auto& host : hosts) origins.push_back(net::parse_url("http://" + host)->server);
    return std::make_shared<upstream_set>(origins);
  }

  /// Returns the servers in the order in which one call would fail over through them.
  std::vector<upstream*> failover_order() const {
    std::vector<upstream*> tried;
    while (auto* next = servers->pick(tried)) {
      if (tried.size() == servers->size()) throw std::logic_error{"a server was picked twice"};
      tried.push_back(next);
    }
    return tried;
  }

  upstream& member(std::string_view host) const {
    for (auto* one : failover_order()) {
      if (one->server.authority == host) return *one;
    }
    throw std::logic_error{"no such server"};
  }

  pick_counts pick(int times) const {
    pick_counts counts;
    for (int i = 0; i < times; ++i) ++counts[servers->pick({})->server.authority];
    return counts;
  }

  bool is_picked(const upstream& one) const { return pick(6).contains(one.server.authority); }

  void fail_requests(upstream& one, int times) const {
    for (int i = 0; i < times; ++i) servers->record_result(one, false, here);
  }

  void fail_connect(upstream& one) const { servers->mark_unreachable(one, "refused", {}, here); }

  idle_scheduler loop;
  plugin::pipeline_context pipeline;
  plugin::identity component;
  plugin::host here{loop, pipeline, component};
  std::shared_ptr<upstream_set> servers = set_of({"a", "b", "c"});
  upstream& a = member("a");
  upstream& b = member("b");
  upstream& c = member("c");
};

TEST_F(UpstreamSet, IdleServersTakeTurns) {
  EXPECT_EQ(pick(6), (pick_counts{{"a", 2}, {"b", 2}, {"c", 2}}));
}

TEST_F(UpstreamSet, PicksTheServerWithTheFewestCallsInFlight) {
  const auto on_a = a.in_flight.take(2);
  const auto on_b = b.in_flight.take(1);
  {
    const auto on_c = c.in_flight.take(3);
    EXPECT_EQ(pick(6), (pick_counts{{"b", 6}}));
    EXPECT_EQ(failover_order(), (std::vector{&b, &a, &c}));
  }
  EXPECT_EQ(pick(6), (pick_counts{{"c", 6}}));
}

TEST_F(UpstreamSet, SkipsServersAlreadyTried) {
  const auto on_b = b.in_flight.take(100);
  EXPECT_EQ(servers->pick(std::vector{&a, &c}), &b);
  EXPECT_EQ(servers->pick(std::vector{&a, &b, &c}), nullptr);
}

TEST_F(UpstreamSet, PrefersBusyToEjectedAndEjectedToDown) {
  fail_connect(a);
  fail_requests(b, 5);
  const auto on_b = b.in_flight.take(10);
  const auto on_c = c.in_flight.take(100);
  EXPECT_EQ(failover_order(), (std::vector{&c, &b, &a}));
}

TEST_F(UpstreamSet, EjectsAfterFiveConsecutiveFailures) {
  fail_requests(a, 4);
  EXPECT_TRUE(is_picked(a));
  fail_requests(a, 1);
  EXPECT_FALSE(is_picked(a));
}

TEST_F(UpstreamSet, ASuccessResetsTheFailureCount) {
  fail_requests(a, 4);
  servers->record_result(a, true, here);
  fail_requests(a, 4);
  EXPECT_TRUE(is_picked(a));
}

TEST_F(UpstreamSet, AnEjectedServerReturnsButIsEjectedByItsNextFailure) {
  fail_requests(a, 5);
  a.ejected_until = clock::now() - 1s;
  EXPECT_TRUE(is_picked(a));
  fail_requests(a, 1);
  EXPECT_FALSE(is_picked(a));
}

TEST_F(UpstreamSet, EjectingEveryServerStopsNoTraffic) {
  for (auto* one : {&a, &b, &c}) fail_requests(*one, 5);
  EXPECT_TRUE(servers->any_up());
  EXPECT_EQ(pick(6), (pick_counts{{"a", 2}, {"b", 2}, {"c", 2}}));
}

TEST_F(UpstreamSet, AnUnreachableServerReturnsWithAnyResponse) {
  fail_connect(a);
  EXPECT_FALSE(is_picked(a));
  fail_requests(a, 1);
  EXPECT_TRUE(is_picked(a));
}

TEST_F(UpstreamSet, OneOutageStartsOneReconnectLoop) {
  fail_connect(a);
  const auto since = a.unreachable_since.load();
  fail_connect(a);
  EXPECT_EQ(loop.timers, 1);
  EXPECT_EQ(a.unreachable_since.load(), since);
}

TEST_F(UpstreamSet, AResponseDoesNotOverrideAFailedHealthCheck) {
  a.fails_health_check = true;
  servers->record_result(a, true, here);
  EXPECT_FALSE(is_picked(a));
}

TEST_F(UpstreamSet, IsDownOnlyWhenEveryServerIs) {
  fail_connect(a);
  b.fails_health_check = true;
  EXPECT_TRUE(servers->any_up());
  fail_connect(c);
  EXPECT_FALSE(servers->any_up());
  EXPECT_EQ(failover_order().size(), 3U);
}

TEST_F(UpstreamSet, AnOutageStartsWhenTheLastServerBecomesUnreachable) {
  a.unreachable_since = instant{};
  c.unreachable_since = instant{};
  EXPECT_EQ(servers->outage_duration(), duration{});
  const auto before = clock::now();
  fail_connect(b);
  const auto outage = servers->outage_duration();
  EXPECT_LE(outage, clock::now() - before);
  b.unreachable_since = instant{};
  EXPECT_GE(servers->outage_duration(), before - instant{});
}

TEST_F(UpstreamSet, ASingleServerIsAlwaysPickedButOnlyOnce) {
  const auto single = set_of({"a"});
  auto* only = single->pick({});
  ASSERT_NE(only, nullptr);
  single->mark_unreachable(*only, "refused", {}, here);
  EXPECT_EQ(single->pick({}), only);
  EXPECT_EQ(single->pick(std::vector{only}), nullptr);
}

TEST_F(UpstreamSet, AnEmptySetIsNeverDown) {
  const auto empty = set_of({});
  EXPECT_TRUE(empty->any_up());
  EXPECT_EQ(empty->outage_duration(), duration{});
  EXPECT_EQ(empty->pick({}), nullptr);
}

}  // namespace
}  // namespace eddy::http::upstream_set_test
