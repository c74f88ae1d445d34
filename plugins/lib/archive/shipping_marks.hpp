#pragma once

#include <filesystem>
#include <string>

#include "plugins/lib/archive/segment.hpp"

namespace eddy::archive {

/// Records which segments of a folder are in a bucket, with a small file for each in a subfolder.
/// Any thread may use it. Its calls block, and throw std::runtime_error on failure.
///
/// A mark names the destination and the segment's state. So a segment is shipped again after
/// records are erased from it, and after the destination changes.
class shipping_marks {
 public:
  static constexpr std::string_view subfolder = "shipped";

  shipping_marks(std::filesystem::path folder, std::string destination)
      : folder_{std::move(folder)}, destination_{std::move(destination)} {}

  bool has(const std::filesystem::path& path, const segment& file) const;
  void add(const std::filesystem::path& path, const segment& file) const;

  /// Removes the marks of segments that are gone.
  void remove_orphans() const;

 private:
  std::string text_for(const segment& file) const;

  std::filesystem::path folder_;
  std::string destination_;
};

}  // namespace eddy::archive
