#pragma once

#include <memory>
#include <string>

#include <sys/stat.h>

#include "core/base/file_descriptor.hpp"
#include "plugins/lib/scanning/scan.hpp"

namespace eddy::scanning {

/// A file as it was when it was opened.
struct file_version {
  std::string path;
  struct stat status{};

  /// Deletes the file and blocks to do so. It fails if the file has changed, as it may then hold
  /// what was not read.
  result<void> remove() const;
};

/// A file that is being read.
struct input_file {
  /// Blocks. Null if there is no such file.
  static result<std::unique_ptr<input_file>> open(const std::string& path,
                                                  const scan_config& settings,
                                                  const limits& bounds);

  input_file(file_descriptor opened, file_version found, const scan_config& settings,
             const limits& bounds)
      : descriptor{std::move(opened)},
        version{std::move(found)},
        source{descriptor.get()},
        cutting{source, settings, bounds, version.path} {}

  file_descriptor descriptor;
  file_version version;
  descriptor_reader source;
  scan cutting;
};

}  // namespace eddy::scanning
