#include "actors/runtime/caf_system.hpp"

#include <limits>
#include <stdexcept>

#include <caf/actor_clock.hpp>
#include <caf/group.hpp>
#include <caf/mailbox_element.hpp>
#include <caf/resumable.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/scoped_execution_unit.hpp>

namespace eddy::actors {
namespace {

/// CAF requires a clock. eddy sets no CAF timeouts, so this one refuses them.
class no_clock final : public caf::actor_clock {
  using actor = caf::abstract_actor;

  [[noreturn]] static void refuse() { throw std::logic_error{"use a timer of the event loop"}; }

  void set_ordinary_timeout(time_point, actor*, caf::atom_value, uint64_t) override { refuse(); }
  void set_multi_timeout(time_point, actor*, caf::atom_value, uint64_t) override { refuse(); }
  void set_request_timeout(time_point, actor*, caf::message_id) override { refuse(); }
  void schedule_message(time_point, caf::strong_actor_ptr, caf::mailbox_element_ptr) override {
    refuse();
  }
  void schedule_message(time_point, caf::group, caf::strong_actor_ptr, caf::message) override {
    refuse();
  }

  void cancel_ordinary_timeout(actor*, caf::atom_value) override {}
  void cancel_request_timeout(actor*, caf::message_id) override {}
  void cancel_timeouts(actor*) override {}
  void cancel_all() override {}
};

/// Replaces CAF's scheduler. Only CAF's two built-in servers are ever scheduled here, when the
/// system tells them to exit.
class inline_coordinator final : public caf::scheduler::abstract_coordinator {
 public:
  using abstract_coordinator::abstract_coordinator;

  void start() override {}
  void stop() override {}
  caf::actor_clock& clock() noexcept override { return clock_; }

  void enqueue(caf::resumable* actor) override {
    caf::scoped_execution_unit here{&system()};
    actor->resume(&here, std::numeric_limits<std::size_t>::max());
    intrusive_ptr_release(actor);
  }

 private:
  no_clock clock_;
};

}  // namespace

threadless_config::threadless_config() {
  module_factories.emplace_back(
      [](caf::actor_system& system) { return new inline_coordinator{system}; });
}

}  // namespace eddy::actors
