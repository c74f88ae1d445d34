#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"

namespace eddy::store {

using byte_pieces = std::span<const std::string_view>;

// These two block, and leave the cause of a failure in errno.

bool write_all(int file, byte_pieces pieces);

/// With its parents, so that they last. One that exists already is no failure.
bool create_folder(const std::filesystem::path& folder, bool owner_only);

/// A file whose changes are on disk when they return. They block.
///
/// It is opened anew for each change, so that nothing is written to one that was rotated away.
/// Missing folders are created.
class durable_file {
 public:
  durable_file(std::filesystem::path path, bool owner_only)
      : path_{std::move(path)}, owner_only_{owner_only} {}

  /// All or nothing. With `whole_lines`, a last line that a crash left unfinished is ended first.
  result<void> append(byte_pieces pieces, bool whole_lines) const;

  /// A reader sees the old content or the new, never a part.
  result<void> replace(byte_pieces pieces) const;

 private:
  file_descriptor open(const std::filesystem::path& name, int flags) const;
  bool ends_mid_line(off_t size) const;

  std::filesystem::path path_;
  bool owner_only_;
};

/// Fails as `fault::refused` once the reader has gone, which is for good.
result<void> write_standard_output(byte_pieces pieces);

}  // namespace eddy::store
