#pragma once

#include <memory>
#include <string>

#include <sys/stat.h>

#include "core/base/file_descriptor.hpp"
#include "plugins/lib/scanning/scan.hpp"

namespace eddy::scanning {

/// A file's path and status at the time that it was opened.
struct file_version {
  std::string path;
  struct stat status{};

  /// Deletes the file, and blocks. Fails if the file has changed, because it may then hold unread
  /// data.
  result<void> remove() const;
};

/// An open file and the scan that reads it.
struct input_file {
  /// Opens the file, and blocks. Returns null if the file does not exist.
  static result<std::unique_ptr<input_file>> open(const std::string& path,
                                                  const scan_config& settings,
                                                  const limits& bounds);

  input_file(file_descriptor opened, file_version found, const scan_config& settings,
             const limits& bounds)
      : descriptor{std::move(opened)},
        version{std::move(found)},
        source{descriptor.get()},
        active_scan{source, settings, bounds, version.path} {}

  file_descriptor descriptor;
  file_version version;
  descriptor_reader source;
  scan active_scan;
};

}  // namespace eddy::scanning
