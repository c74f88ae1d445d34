#include "net/socket/name_cache.hpp"

#include <gtest/gtest.h>

#include "net/loop/event_loop.hpp"

namespace eddy::net {
namespace {

/// Its resolver gives `answer`, and nothing stays fresh.
struct NameCache : testing::Test {
  thread_pool threads{1};
  event_loop loop{threads, threads};
  host_port name{"orders.test", 80};
  name_cache::addresses answer = look_up({"127.0.0.1", 80}, true);
  name_cache names{loop,
                   [this](const host_port&, const std::function<void(lookup_result)>& done) {
                     loop.post([this, done] { done(answer); });
                     return nullptr;
                   },
                   duration{}};

  future<void> resolve_into(std::vector<std::string>& seen) {
    auto resolving = names.resolve(name, never);
    const auto found = co_await resolving;
    seen.push_back(found ? found->front().ip() : found.error().summary);
    EXPECT_TRUE(found || !found.error().permanent());
  }

  detached resolve_after_each(std::vector<name_cache::addresses> answers,
                              std::vector<std::string>& seen) {
    for (auto& next : answers) {
      answer = std::move(next);
      co_await resolve_into(seen);
    }
    loop.stop();
  }

  std::vector<std::string> resolved(const std::vector<name_cache::addresses>& answers) {
    std::vector<std::string> seen;
    loop.post([&] { resolve_after_each(answers, seen); });
    loop.run();
    return seen;
  }
};

TEST_F(NameCache, KeepsAnAddressWhileTheNameServerIsDown) {
  EXPECT_EQ(resolved({answer, fail(fault::delivery, "down")}),
            (std::vector<std::string>{"127.0.0.1", "127.0.0.1"}));
}

TEST_F(NameCache, DropsTheAddressOfANameThatNoLongerExists) {
  EXPECT_EQ(resolved({answer, fail(fault::refused, "gone"), fail(fault::delivery, "down"),
                      look_up({"127.0.0.2", 80}, true)}),
            (std::vector<std::string>{"127.0.0.1", "gone", "down", "127.0.0.2"}));
}

}  // namespace
}  // namespace eddy::net
