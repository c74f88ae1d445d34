#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"

/// File writes that survive a crash. Every function here blocks.
namespace eddy::store {

using byte_pieces = std::span<const std::string_view>;

/// Writes every piece, in order. Returns false and sets errno on failure.
bool write_all(int file, byte_pieces pieces);

/// Creates `folder` and any missing parents, and syncs them. Succeeds if the folder already exists.
/// Returns false and sets errno on failure.
bool create_folder(const std::filesystem::path& folder, bool owner_only);

/// Appends to or replaces a file, and syncs each change before returning.
///
/// Each change reopens the path, so nothing is written to a file that was rotated away. Missing
/// folders are created.
class durable_file {
 public:
  /// How the name of a file starts that `replace` has not finished.
  static constexpr std::string_view temporary_prefix = ".eddy-";

  durable_file(std::filesystem::path path, bool owner_only)
      : path_{std::move(path)}, owner_only_{owner_only} {}

  /// Appends all the pieces, or none on failure. With `whole_lines`, first ends a last line that a
  /// crash left unfinished.
  result<void> append(byte_pieces pieces, bool whole_lines) const;

  /// Replaces the content atomically: a reader sees the old content or the new, never a mix.
  result<void> replace(byte_pieces pieces) const;

  /// Creates the file, which must not exist, and opens it for appending. Returns no descriptor and
  /// sets errno on failure.
  file_descriptor create() const;

  /// Opens the file for appending, and holds up every other `append` until the descriptor is
  /// closed. Returns no descriptor and sets errno on failure.
  file_descriptor lock() const;

 private:
  file_descriptor open(const std::filesystem::path& name, int flags) const;
  bool ends_mid_line(off_t size) const;

  std::filesystem::path path_;
  bool owner_only_;
};

/// Writes to standard output. Fails permanently, with `fault::refused`, once the reader has closed
/// its end.
result<void> write_standard_output(byte_pieces pieces);

}  // namespace eddy::store
