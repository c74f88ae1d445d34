#pragma once

#include "core/plugin/processor.hpp"
#include "plugins/lib/schema_registry/schema_cache.hpp"

namespace eddy::schema_registry {

/// A processor that finds the schema of each message, and converts the message with it.
class conversion : public plugin::processor, public settings {
 public:
  void open(const plugin::host& here) override;
  future<result<void>> process(delivery& job, const plugin::host& here) override;

  plugin::processor_traits traits() const override { return {.waits = true, .per_message = true}; }

 private:
  /// Returns the registry's path for the schema of `messages[index]`. It may run on any thread.
  virtual result<std::string> schema_path(const batch& messages, std::size_t index) const = 0;
  virtual result<void> convert(const serde& schema, const message& one, batch& out) const = 0;
  /// Returns nothing if the schema at a path never changes.
  virtual std::optional<duration> schema_life() const = 0;

  struct shared_state {
    std::mutex opening;
    std::shared_ptr<schema_cache> schemas;
  };

  std::shared_ptr<shared_state> shared_ = std::make_shared<shared_state>();
};

}  // namespace eddy::schema_registry
