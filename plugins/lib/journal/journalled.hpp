#pragma once

#include "core/plugin/output.hpp"
#include "plugins/lib/journal/queue.hpp"

namespace eddy::journal {

/// The base of an output or buffer that acknowledges a message once it is in the journal. The
/// backlog then delivers the message to the component's child.
template <class Output>
struct journalled : Output {
  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::whole, .stores = true};
  }

  std::optional<plugin::input_plan> backlog() const override { return entries.reader(); }
  std::optional<error> storage_full() const override { return entries.storage_full(); }

  std::optional<error> refusal(const batch* messages) const override {
    const auto* origin = messages != nullptr ? messages->front().meta.origin() : nullptr;
    return origin != nullptr && origin->admitted ? std::nullopt : storage_full();
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    auto stored = co_await entries.append(job, here);
    co_return stored ? outcome{} : outcome::failed(std::move(stored.error()));
  }

  queue entries;
};

}  // namespace eddy::journal
