#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/future.hpp"
#include "core/message.hpp"
#include "core/scheduler.hpp"

namespace eddy {

/// What components note of one exchange, for those that come later. Safe from any thread.
///
/// It must hold no message or metadata, since these keep the exchange alive.
class run_state {
 public:
  /// Runs on the shard `loop`, before the input or the caller hears of the outcome.
  using follow_up = std::function<future<void>(bool delivered, scheduler& loop)>;
  using bodies = std::vector<std::shared_ptr<const payload>>;

  /// False if the outcome is known already. A mirror's copy is never settled, nor is a request
  /// whose caller left or ran out of time: follow-ups end with the exchange, without having run.
  bool on_settled(follow_up next);

  future<void> settle(bool delivered, scheduler& loop);

  /// Adds to what the processor with this label has passed on.
  void keep_output(const std::string& label, const batch& messages);
  std::map<std::string, bodies> outputs() const;

 private:
  mutable std::mutex mutex_;
  bool settled_ = false;
  std::vector<follow_up> follow_ups_;
  std::map<std::string, bodies> outputs_;
};

}  // namespace eddy
