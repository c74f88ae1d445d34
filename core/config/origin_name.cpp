#include "core/config/origin_name.hpp"

#include <mutex>
#include <set>

namespace eddy::config {

origin_name::origin_name(const std::string& text) {
  static std::mutex mutex;
  static std::set<std::string> all;
  if (text.empty()) return;
  const std::lock_guard lock{mutex};
  text_ = &*all.insert(text).first;
}

}  // namespace eddy::config
