#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "actors/graph/pipeline.hpp"
#include "actors/server/listener_manager.hpp"
#include "app/config/settings.hpp"

namespace eddy::app {

/// One version of the config, running.
struct deployment {
  /// The first reason that a component gave to abort. Safe from any thread.
  class failure_note {
   public:
    void set(const std::string& reason) {
      const std::lock_guard lock{mutex_};
      if (!reason_) reason_ = reason;
    }

    std::optional<std::string> get() const {
      const std::lock_guard lock{mutex_};
      return reason_;
    }

   private:
    mutable std::mutex mutex_;
    std::optional<std::string> reason_;
  };

  settings config;
  std::shared_ptr<const plugin::pipeline_context> context;
  std::shared_ptr<failure_note> failure = std::make_shared<failure_note>();
  std::vector<actors::listener_config> listener_configs;
  std::optional<actors::pipeline> pipeline;
  bool input_ended = false;
  bool retiring = false;
  /// Whether it was told to leave what is on disk there.
  bool backlogs_stopped = false;
  /// Called as it ends, if it was opened. `complete` says that it left no work behind.
  std::function<void(bool complete)> on_retired;
};

}  // namespace eddy::app
