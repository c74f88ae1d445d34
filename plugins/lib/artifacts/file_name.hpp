#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace eddy::artifacts {

/// A path that cannot leave the directory that it is relative to, except by a symbolic link.
struct file_name {
  std::vector<std::string> folders;
  std::string leaf;

  /// A failure is `fault::invalid`, and quotes nothing.
  static result<file_name> parse(std::string_view text);

  std::string text() const;

  /// With a random suffix before its extension.
  file_name with_random_suffix() const;
};

}  // namespace eddy::artifacts
