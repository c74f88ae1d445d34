#pragma once

#include <string>

namespace eddy::config {

/// Names a flag or a file that values came from. A config has few such names and many positions, so
/// the process stores each name once.
class origin_name {
 public:
  origin_name() = default;
  explicit origin_name(const std::string& text);

  bool empty() const { return text_ == nullptr; }
  std::string text() const { return empty() ? std::string{} : *text_; }

  bool operator==(const origin_name&) const = default;

 private:
  const std::string* text_ = nullptr;
};

}  // namespace eddy::config
