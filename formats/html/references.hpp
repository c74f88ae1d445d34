#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace eddy::html {

/// What the character references in one text stand for.
class references {
 public:
  /// `whole` must outlive this.
  explicit references(std::string_view whole);

  /// Takes any part of the text that does not end inside a reference.
  std::string decode(std::string_view part) const;

 private:
  std::unordered_map<std::string_view, std::string> named_;
};

}  // namespace eddy::html
