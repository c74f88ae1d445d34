#pragma once

#include <functional>

#include "core/message/delivery.hpp"
#include "plugins/lib/response_stage/filtered_stream.hpp"
#include "plugins/lib/response_stage/record_splitter.hpp"

namespace eddy::response_stage {

/// Processes an event stream or JSON Lines record by record, as they arrive. If one fails, the
/// stream ends with an error after the records before it.
class record_stream final : public filtered_stream {
 public:
  using processing = std::function<future<result<batch>>(delivery)>;

  /// Each record becomes a message with a copy of `keys`.
  record_stream(std::shared_ptr<const payload> source, record_format format, const exchange& origin,
                metadata keys, processing process, scheduler& loop);

  future<result<std::string_view>> read() override;

 private:
  future<result<void>> add(record next);
  future<result<void>> add_available();
  result<void> charge_for_held();

  record_format format_;
  record_splitter splitter_;
  /// A stream outlasts its request's deadline, so it has an exchange of its own.
  std::shared_ptr<exchange> origin_;
  metadata keys_;
  processing process_;
  scheduler* loop_;
  std::string_view input_;
  std::string made_;
  fair_budget::reservation memory_;
  std::size_t since_pause_ = 0;
  std::optional<error> failure_;
  bool ended_ = false;
};

}  // namespace eddy::response_stage
