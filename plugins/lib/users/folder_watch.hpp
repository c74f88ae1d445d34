#pragma once

#include <filesystem>
#include <functional>
#include <thread>

#include "core/base/file_descriptor.hpp"

namespace eddy::users {

/// Watches a folder, which need not exist yet, and calls `on_change` on its own thread whenever the
/// folder may have changed. It also calls every second, because a network file system reports no
/// changes.
class folder_watch {
 public:
  /// `on_change` must not throw.
  folder_watch(std::filesystem::path folder, std::function<void()> on_change);
  folder_watch(const folder_watch&) = delete;
  folder_watch& operator=(const folder_watch&) = delete;
  ~folder_watch();

 private:
  void run(const std::filesystem::path& folder, const std::function<void()>& on_change) const;

  file_descriptor stop_;
  std::thread thread_;
};

}  // namespace eddy::users
