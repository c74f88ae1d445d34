#include <deque>
#include <mutex>

#include "core/message/backlog_entry.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/plugin/input.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/journal/backoff_count.hpp"
#include "plugins/lib/journal/lane_policy.hpp"
#include "plugins/lib/journal/stalled_lanes.hpp"

namespace eddy::buffers {
namespace {

/// The buffer's queue. Any shard may push, and a single source pops.
class memory_queue {
 public:
  struct item {
    batch messages;
    journal::stored_order order;
    std::size_t size = 0;
  };

  void push(item next) {
    bytes += next.size;
    update([&] { items_.push_back(std::move(next)); });
  }

  void close() {
    update([this] { closed_ = true; });
  }

  /// Waits for the next item. Returns nullopt once the queue is closed and empty.
  future<std::optional<item>> pop(scheduler& loop) {
    for (;;) {
      const promise<void> arrived;
      {
        const std::lock_guard lock{mutex_};
        if (!items_.empty()) {
          auto next = std::move(items_.front());
          items_.pop_front();
          co_return next;
        }
        if (closed_) co_return std::nullopt;
        wake_ = [&] { loop.post([&arrived] { arrived.set(); }); };
      }
      co_await arrived.get_future();
    }
  }

  /// The size of the items that are queued, or popped but not yet acknowledged.
  std::atomic<std::size_t> bytes = 0;
  journal::lane_policy lanes;

 private:
  template <class Change>
  void update(Change change) {
    const std::lock_guard lock{mutex_};
    change();
    if (const auto wake = std::exchange(wake_, nullptr)) wake();
  }

  std::mutex mutex_;
  std::deque<item> items_;
  std::function<void()> wake_;
  bool closed_ = false;
};

/// An item without an order that is being delivered. It is in memory anyway, so it may always leave
/// the window.
class memory_entry final : public backlog_entry {
 public:
  explicit memory_entry(std::shared_ptr<journal::backoff_count> count,
                        const journal::lane_policy& lanes)
      : backlog_entry{false}, count_{std::move(count)}, has_one_output_{lanes.has_one_output()} {}

  bool may_wait(const retry_notice& notice) override {
    auto expected = place::in_window;
    if (!(notice.output_down && has_one_output_) &&
        place_.compare_exchange_strong(expected, place::backing_off)) {
      count_->add();
    }
    return true;
  }

  void conclude() {
    if (place_.exchange(place::concluded) == place::backing_off) count_->remove();
  }

 private:
  enum class place : std::uint8_t { in_window, backing_off, concluded };

  std::shared_ptr<journal::backoff_count> count_;
  bool has_one_output_;
  std::atomic<place> place_ = place::in_window;
};

struct memory_reader final : plugin::source {
  explicit memory_reader(std::shared_ptr<memory_queue> from) : queue{std::move(from)} {}

  std::size_t window() const override { return queue->lanes.window(); }
  std::size_t backing_off() const override { return waiting->size(); }

  void open(const plugin::host& here) override {
    waiting = std::make_shared<journal::backoff_count>(here.loop, [this] { on_backing_off(); });
    lanes = std::make_shared<journal::stalled_lanes>(
        here.loop, waiting, [this] { return queue->lanes.only_output_is_down(); });
  }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    auto next = co_await queue->pop(here.loop);
    if (!next) co_return std::nullopt;
    origin->id = next->messages.front().meta.origin()->id;
    origin->lane = queue->lanes.next_lane(next->order);
    origin->receipt = next->size;
    if (queue->lanes.keeps_order(next->order)) {
      lanes->enter(origin->lane);
    } else {
      origin->entry = std::make_shared<memory_entry>(waiting, queue->lanes);
    }
    co_return std::move(next->messages);
  }

  future<void> acknowledge(delivery job, outcome /*ended*/, const plugin::host& /*here*/) override {
    if (job.origin->entry) {
      static_cast<memory_entry&>(*job.origin->entry).conclude();
    } else {
      lanes->leave(job.origin->lane);
    }
    queue->bytes -= job.origin->receipt;
    co_return;
  }

  /// Keeps reading after a stop, because the queued messages would otherwise be lost.
  void stop() override {}
  void end_when_empty(bool /*retired*/) override { queue->close(); }

  std::shared_ptr<memory_queue> queue;
  std::shared_ptr<journal::backoff_count> waiting;
  std::shared_ptr<journal::stalled_lanes> lanes;
};

struct memory_batching : batching::batch_policy {
  bool enabled = false;

  static void describe(config::spec<memory_batching>& spec) {
    spec.field("enabled", &memory_batching::enabled, "Whether the other fields apply.");
    spec.include<batching::batch_policy>();
  }
};

struct memory_buffer final : plugin::buffer {
  std::size_t limit = std::size_t{500} << 20U;
  memory_batching batch_policy;

  static void describe(plugin::spec<memory_buffer>& spec) {
    spec.name("memory").summary(
        "Acknowledges a message once it is in memory. A shutdown delivers the buffered messages, "
        "but **a crash loses them**. The `sqlite` buffer survives a crash.");
    spec.field("limit", &memory_buffer::limit,
               "The buffer's size, separate from `limits.max_buffered_bytes`. While it is full, "
               "callers get 503 and other inputs wait.")
        .bytes()
        .min(1);
    spec.field("batch_policy", &memory_buffer::batch_policy, batching::field::doc);
    spec.unsupported({"spillover"});
  }

  void post_parse(const plugin::parse_state& /*config*/) {
    if (batch_policy.enabled)
      batching = batching::field{batch_policy.buffer_stage("buffer.memory.batch_policy")};
  }

  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    queue->lanes = journal::lane_policy{here};
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    callers::warn_of_late_responses(here, found);
  }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::whole, .stores = true};
  }

  const plugin::output_plan* batcher() const override { return batching.plan(); }

  std::optional<plugin::input_plan> backlog() const override {
    return plugin::plan_for<plugin::input>({}, memory_reader{queue});
  }

  std::optional<error> storage_full() const override {
    if (queue->bytes < limit) return std::nullopt;
    return error{fault::unavailable, "the buffer is full: it holds buffer.memory.limit"};
  }

  std::optional<error> refusal(const batch* /*messages*/) const override { return storage_full(); }

  future<outcome> write(delivery job, const plugin::output_host& /*here*/) override {
    if (auto cause = job.origin->admitted ? std::nullopt : storage_full()) {
      co_return outcome::failed(std::move(*cause));
    }
    auto parts = queue->lanes.split_by_lane(job);
    if (parts.empty()) store(std::move(job));
    for (auto& part : parts) store(std::move(part));
    co_return outcome{};
  }

  void store(delivery job) const {
    constexpr std::size_t overhead = 1024;
    const auto order = queue->lanes.order_of(job);
    memory_queue::item next{std::move(job.messages), order};
    exchange detached_origin;
    detached_origin.policy = job.origin->policy;
    callers::detach(next.messages, detached_origin);
    for (auto& one : next.messages) {
      // Copy the body, so that it no longer counts against the memory budget of requests in flight.
      const auto& body = *one.body();
      next.size += body.bytes.size() + overhead;
      one.set_body(std::make_shared<payload>(payload{.bytes = body.bytes,
                                                     .content_type = body.content_type,
                                                     .content_encoding = body.content_encoding,
                                                     .tombstone = body.tombstone}));
    }
    queue->push(std::move(next));
  }

  batching::field batching;
  std::shared_ptr<memory_queue> queue = std::make_shared<memory_queue>();
};

}  // namespace

void add_memory(plugin::registry& registry) { registry.add<memory_buffer>(); }

}  // namespace eddy::buffers
