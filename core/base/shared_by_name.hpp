#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <string>

namespace eddy {

/// Returns the process's one `T` of this name, and makes it from `arguments` if nobody holds it. A
/// new config is read while the old one still runs, so such an object outlasts a reload.
template <class T, class... Arguments>
std::shared_ptr<T> shared_by_name(const std::string& name, const Arguments&... arguments) {
  static std::mutex mutex;
  static std::map<std::string, std::weak_ptr<T>> all;
  static std::size_t next_sweep = 0;
  const std::lock_guard lock{mutex};
  if (all.size() >= next_sweep) {
    std::erase_if(all, [](const auto& entry) { return entry.second.expired(); });
    next_sweep = 2 * all.size();
  }
  auto& known = all[name];
  auto found = known.lock();
  if (!found) known = found = std::make_shared<T>(arguments...);
  return found;
}

}  // namespace eddy
