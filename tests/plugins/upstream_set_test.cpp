#include "plugins/lib/http_client/upstream_set.hpp"

#include <map>

#include <gtest/gtest.h>

#include "net/http/http_pool.hpp"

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

  std::shared_ptr<upstream_set> set_of(std::initializer_list<std::string> hosts) const {
    std::vector<server_entry> origins;
    for (const auto& host : hosts) origins.push_back({net::parse_url("http://" + host)->server});
    return std::make_shared<upstream_set>(origins, here);
  }

  /// Returns the servers in the order in which one call would fail over through them.
  std::vector<upstream*> failover_order() const {
    std::vector<upstream*> tried;
    while (auto* next = servers->current()->pick(tried)) {
      if (tried.size() == servers->current()->size())
        throw std::logic_error{"a server was picked twice"};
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
    for (int i = 0; i < times; ++i) ++counts[servers->current()->pick({})->server.authority];
    return counts;
  }

  bool is_picked(const upstream& one) const { return pick(6).contains(one.server.authority); }

  void fail_requests(upstream& one, int times, instant when = clock::now()) const {
    for (int i = 0; i < times; ++i) one.record_no_response(false, when, here);
  }

  void fail_connect(upstream& one) const {
    servers->record_failure(
        one, {{fault::delivery, "refused"}, net::call_failure::stage::connecting}, {}, here);
  }

  idle_scheduler loop;
  plugin::pipeline_context pipeline;
  plugin::identity component;
  plugin::host here{loop, pipeline, component};
  std::shared_ptr<upstream_set> servers = set_of({"a", "b", "c"});
  upstream& a = member("a");
  upstream& b = member("b");
  upstream& c = member("c");
};

TEST_F(UpstreamSet, ANameStandsForItsAddressesOfOneFamily) {
  const auto set = set_of({"users:80"});
  const auto resolve_to = [&](std::initializer_list<std::string> addresses) {
    std::vector<net::socket_address> all;
    for (const auto& one : addresses) all.push_back(net::look_up({one, 80}, true)->front());
    set->set_addresses(0, all, {}, here);
    return set->current()->members;
  };
  const auto before = resolve_to({"192.0.2.1", "192.0.2.2", "2001:db8::1"});
  const auto after = resolve_to({"192.0.2.3", "192.0.2.2"});
  ASSERT_EQ(before.size(), 2);
  ASSERT_EQ(after.size(), 2);
  EXPECT_TRUE(before[0]->retired);
  EXPECT_EQ(after[0], before[1]);
  EXPECT_EQ(after[1]->name, "http://users:80 at 192.0.2.3:80");
}

TEST_F(UpstreamSet, KeysFollowWeightsAndOnlyThoseOfARemovedServerMove) {
  const auto make = [&](const std::string& host, unsigned weight) {
    return std::make_shared<upstream>(
        server_entry{net::parse_url("http://" + host)->server, weight}, ejection_policy{}, here);
  };
  const balancer all{{make("a", 1), make("b", 3), make("c", 1)}};
  const balancer fewer{{all.members[0], all.members[1]}};
  pick_counts counts;
  for (int key = 0; key < 5000; ++key) {
    auto* chosen = all.pick({}, std::to_string(key));
    ++counts[chosen->server.authority];
    if (chosen != all.members[2].get()) {
      EXPECT_EQ(fewer.pick({}, std::to_string(key)), chosen);
    }
  }
  EXPECT_NEAR(counts["a"], 1000, 150);
  EXPECT_NEAR(counts["b"], 3000, 150);
}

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
  EXPECT_EQ(servers->current()->pick(std::vector{&a, &c}), &b);
  EXPECT_EQ(servers->current()->pick(std::vector{&a, &b, &c}), nullptr);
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
  a.record_response(200, here);
  fail_requests(a, 4);
  EXPECT_TRUE(is_picked(a));
}

TEST_F(UpstreamSet, AnEjectedServerReturnsButIsEjectedByItsNextFailure) {
  fail_requests(a, 5, clock::now() - 11s);
  EXPECT_TRUE(is_picked(a));
  fail_requests(a, 1);
  EXPECT_FALSE(is_picked(a));
}

TEST_F(UpstreamSet, EachEjectionInARowLastsLongerUpToAMinute) {
  auto now = clock::now();
  fail_requests(a, 4, now);
  for (const auto expected : {10s, 20s, 30s, 40s, 50s, 60s, 60s}) {
    fail_requests(a, 2, now);
    now += expected;
    EXPECT_TRUE(a.avoided(now - 1ms));
    EXPECT_FALSE(a.avoided(now));
  }
  a.record_response(200, here);
  fail_requests(a, 5, now);
  EXPECT_FALSE(a.avoided(now + 10s));
}

TEST_F(UpstreamSet, TheOthersShareEvenlyWhileOneIsDown) {
  fail_connect(a);
  EXPECT_EQ(pick(12), (pick_counts{{"b", 6}, {"c", 6}}));
}

TEST_F(UpstreamSet, AServerIsHungOnlyAfterBothATimeoutAndAFailedProbe) {
  a.watch_for_response();
  a.mark_unresponsive(here);
  b.record_no_response(true, clock::now(), here);
  EXPECT_TRUE(a.up() && b.up());
  EXPECT_EQ(pick(6), (pick_counts{{"c", 6}}));

  a.record_no_response(true, clock::now(), here);
  b.mark_unresponsive(here);
  EXPECT_FALSE(a.up() || b.up());
  a.record_response(500, here);
  EXPECT_TRUE(is_picked(a));
}

TEST_F(UpstreamSet, AResponseDuringAProbeOutweighsItsTimeout) {
  a.record_no_response(true, clock::now(), here);
  a.record_response(200, here);
  a.mark_unresponsive(here);
  EXPECT_TRUE(is_picked(a));
}

TEST_F(UpstreamSet, EjectingEveryServerStopsNoTraffic) {
  for (auto* one : {&a, &b, &c}) fail_requests(*one, 5);
  EXPECT_TRUE(servers->current()->any_up());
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
  const auto since = a.unreachable_since();
  fail_connect(a);
  EXPECT_EQ(loop.timers, 1);
  EXPECT_EQ(a.unreachable_since(), since);
}

TEST_F(UpstreamSet, AResponseDoesNotOverrideAFailedHealthCheck) {
  a.record_health_check(true, here);
  a.record_response(200, here);
  EXPECT_FALSE(is_picked(a));
}

TEST_F(UpstreamSet, IsDownOnlyWhenEveryServerIs) {
  fail_connect(a);
  b.record_health_check(true, here);
  EXPECT_TRUE(servers->current()->any_up());
  fail_connect(c);
  EXPECT_FALSE(servers->current()->any_up());
  EXPECT_EQ(failover_order().size(), 3U);
}

TEST_F(UpstreamSet, AnOutageStartsWhenTheLastServerBecomesUnreachable) {
  a.record_unreachable("refused", instant{}, here);
  c.record_unreachable("refused", instant{}, here);
  EXPECT_EQ(servers->current()->outage_duration(), duration{});
  const auto before = clock::now();
  fail_connect(b);
  const auto outage = servers->current()->outage_duration();
  EXPECT_LE(outage, clock::now() - before);
  b.mark_reachable(here);
  b.record_unreachable("refused", instant{}, here);
  EXPECT_GE(servers->current()->outage_duration(), before - instant{});
}

TEST_F(UpstreamSet, ASingleServerIsAlwaysPickedButOnlyOnce) {
  const auto single = set_of({"a"});
  auto* only = single->current()->pick({});
  ASSERT_NE(only, nullptr);
  only->record_unreachable("refused", clock::now(), here);
  EXPECT_EQ(single->current()->pick({}), only);
  EXPECT_EQ(single->current()->pick(std::vector{only}), nullptr);
}

TEST_F(UpstreamSet, AnEmptySetIsNeverDown) {
  const auto empty = set_of({});
  EXPECT_TRUE(empty->current()->any_up());
  EXPECT_EQ(empty->current()->outage_duration(), duration{});
  EXPECT_EQ(empty->current()->pick({}), nullptr);
}

}  // namespace
}  // namespace eddy::http::upstream_set_test
