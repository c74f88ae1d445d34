#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"

namespace eddy::artifacts {

/// A relative path that cannot leave its base directory, except through a symbolic link.
struct file_name {
  std::vector<std::string> folders;
  std::string leaf;

  /// Validates and splits a path. Fails with `fault::invalid`, and the error never quotes `text`.
  static result<file_name> parse(std::string_view text);

  std::string text() const;

  /// Returns this name with a random suffix before its extension.
  file_name with_random_suffix() const;
};

}  // namespace eddy::artifacts
