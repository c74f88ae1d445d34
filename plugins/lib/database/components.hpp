#pragma once

#include <memory>

#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/batching/policy.hpp"
#include "plugins/lib/database/client.hpp"

namespace eddy::database {

/// Runs a statement for each message, and replaces the message with any rows that it wants.
class statement_processor : public plugin::processor {
 public:
  plugin::processor_traits traits() const override {
    return {.waits = true, .per_message = true, .needs_one_service = true};
  }
  bool service_is_down() const override { return shared_->status->failure().has_value(); }
  future<result<void>> process(delivery& job, const plugin::host& here) override;

 protected:
  void connect(const connection_fields& fields, statement what, const plugin::host& here);

 private:
  std::shared_ptr<shared_state> shared_ = std::make_shared<shared_state>();
  std::shared_ptr<client> client_;
};

/// Runs a statement for each message, in order, and acknowledges it after the commit.
class statement_output : public plugin::output {
 public:
  std::size_t max_in_flight = 1024;
  batching::field batching;

  static void describe(config::spec<statement_output>& spec);

  const plugin::output_plan* batcher() const override { return batching.plan(); }
  plugin::output_traits traits() const override {
    return {.once = true, .ordered_window = max_in_flight};
  }
  std::optional<error> refusal(const batch* messages) const override;
  bool unresponsive() const override { return shared_->status->unresponsive(); }
  future<outcome> write(delivery job, const plugin::output_host& here) override;

 protected:
  void connect(const connection_fields& fields, statement what, const plugin::host& here);

 private:
  std::shared_ptr<shared_state> shared_ = std::make_shared<shared_state>();
  std::shared_ptr<client> client_;
};

}  // namespace eddy::database
