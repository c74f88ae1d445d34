#pragma once

#include <string>
#include <string_view>
#include <unordered_map>

namespace eddy::html {

/// Decodes the character references of one text, looking up all their names at once.
class references {
 public:
  /// `whole` must outlive this.
  explicit references(std::string_view whole);

  /// Decodes a part of the text. The part must not end inside a reference.
  std::string decode(std::string_view part) const;

 private:
  std::unordered_map<std::string_view, std::string> named_;
};

}  // namespace eddy::html
