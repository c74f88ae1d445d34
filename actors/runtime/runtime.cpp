#include "actors/runtime/runtime.hpp"

#include <thread>
#include <vector>

#ifdef EDDY_ASAN
#include <sanitizer/lsan_interface.h>
#endif

#include "actors/runtime/caf_system.hpp"
#include "actors/runtime/shard.hpp"

namespace eddy::actors {
namespace {

constexpr unsigned blocking_threads = 4;

}  // namespace

struct runtime::state {
  explicit state(std::size_t shard_count) : workers{static_cast<unsigned>(shard_count)} {}

  threadless_config config;
  caf::actor_system system{config};
  net::thread_pool workers;
  net::thread_pool blocking_pool{blocking_threads};
  std::vector<std::unique_ptr<shard>> shards;
};

runtime::runtime(std::size_t shard_count) : state_{std::make_unique<state>(shard_count)} {
  for (std::size_t i = 0; i < shard_count; ++i) {
    state_->shards.push_back(
        std::make_unique<shard>(state_->system, state_->workers, state_->blocking_pool));
  }
}

runtime::~runtime() {
  // The pools are joined first, since each of their tasks ends by posting to a shard.
  state_->workers.join();
  state_->blocking_pool.join();
#ifdef EDDY_ASAN
  // Checks for leaks now, and not at exit. Health checks of upstreams and brokers may still wait on
  // the loops, and would look leaked once the loops are destroyed.
  __lsan_do_leak_check();
#endif
}

void runtime::run() {
  std::vector<std::jthread> threads;
  for (std::size_t i = 1; i < size(); ++i) {
    threads.emplace_back([this, i] { (*this)[i].loop().run(); });
  }
  control().run();
}

void runtime::stop() {
  for (const auto& each : state_->shards) each->loop().stop();
}

std::size_t runtime::size() const { return state_->shards.size(); }

shard& runtime::operator[](std::size_t index) { return *state_->shards[index]; }

net::event_loop& runtime::control() { return (*this)[0].loop(); }

std::size_t runtime::living_actors() const { return state_->system.registry().running(); }

}  // namespace eddy::actors
