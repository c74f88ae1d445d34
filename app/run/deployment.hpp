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

/// One running version of a config.
struct deployment {
  /// Holds the first reason that a component gave for aborting. Thread-safe.
  class abort_reason {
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
  /// Tells it from every other deployment of the process.
  std::uint64_t revision = 0;
  std::shared_ptr<const plugin::pipeline_context> context;
  std::shared_ptr<abort_reason> failure = std::make_shared<abort_reason>();
  std::vector<actors::listener_config> listener_configs;
  std::optional<actors::pipeline> pipeline;
  bool input_ended = false;
  bool retiring = false;
  /// Whether the deployment was told to leave its journalled messages on disk.
  bool backlogs_stopped = false;
  /// Called just before the deployment is destroyed. `complete` is true if it left no work on disk.
  std::function<void(bool complete)> on_retired;
};

}  // namespace eddy::app
