#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/message/message.hpp"

namespace eddy {

/// The bodies that labelled components passed on, for a response that refers to them by label.
class saved_outputs {
 public:
  using bodies = std::vector<std::shared_ptr<const payload>>;

  /// Appends the bodies of `messages`, except those of errored messages.
  void add(const std::string& label, const batch& messages) {
    const std::lock_guard lock{mutex_};
    auto& saved = by_label_[label];
    for (const auto& one : messages) {
      if (!one.error) saved.push_back(one.body());
    }
  }

  std::map<std::string, bodies> by_label() const {
    const std::lock_guard lock{mutex_};
    return by_label_;
  }

 private:
  mutable std::mutex mutex_;
  std::map<std::string, bodies> by_label_;
};

}  // namespace eddy
