#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/base/file_descriptor.hpp"

namespace eddy {

/// A file that a component wrote, which the response to the same exchange may return.
struct artifact {
  /// The component's label, or its path if it has no label.
  std::string producer;
  /// The name that the config asked for. The name on disk may differ.
  std::string name;
  std::string content_type;
  /// Stays open, so the content can be read even after the file is replaced or deleted.
  std::shared_ptr<const file_descriptor> file;
  std::uint64_t size = 0;
};

/// The artifacts of one exchange.
class artifact_list {
 public:
  /// With `supersedes`, the same producer's earlier artifacts are closed and forgotten.
  void publish(artifact file, bool supersedes) {
    const std::lock_guard lock{mutex_};
    if (supersedes) {
      std::erase_if(all_, [&](const artifact& old) { return old.producer == file.producer; });
    }
    all_.push_back(std::move(file));
  }

  /// Oldest first.
  std::vector<artifact> all() const {
    const std::lock_guard lock{mutex_};
    return all_;
  }

 private:
  mutable std::mutex mutex_;
  std::vector<artifact> all_;
};

}  // namespace eddy
