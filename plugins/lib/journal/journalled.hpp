#pragma once

#include "core/plugin/output.hpp"
#include "plugins/lib/journal/identity.hpp"
#include "plugins/lib/journal/queue.hpp"

namespace eddy::journal {

/// The base of an output or buffer that acknowledges a message once it is in the journal. The
/// backlog then delivers the message to the component's child.
template <class Output>
struct journalled : Output {
  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::whole, .stores = true, .opens_on_demand = true};
  }

  std::optional<plugin::input_plan> backlog() const override { return entries.reader(); }
  std::optional<error> storage_full() const override { return entries.storage_full(); }
  bool storage_half_full() const override { return entries.half_full(); }

  std::optional<error> refusal(const batch* messages) const override {
    const auto* origin = messages != nullptr ? messages->front().meta.origin() : nullptr;
    if (origin != nullptr && origin->caller_waits()) {
      if (auto cause = too_large(*messages)) return cause;
    }
    return origin != nullptr && origin->admitted ? std::nullopt : storage_full();
  }

  /// Returns an error if the destination will never take a message of this size. The caller can
  /// then be told, which is no longer possible once the message is stored.
  std::optional<error> too_large(const batch& messages) const {
    if (*destination == nullptr) return std::nullopt;
    auto cause = (*destination)->refusal(&messages);
    return cause && cause->kind == fault::too_large ? cause : std::nullopt;
  }

  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    *destination = output_right_after(here);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (auto cause = job.origin->caller_waits() ? too_large(job.messages) : std::nullopt) {
      co_return outcome::failed(std::move(*cause));
    }
    auto stored = co_await entries.append(job, here);
    co_return stored ? outcome{} : outcome::failed(std::move(stored.error()));
  }

  queue entries;
  /// The output that gets the stored messages unchanged, or null.
  std::shared_ptr<const plugin::output*> destination = std::make_shared<const plugin::output*>();
};

}  // namespace eddy::journal
