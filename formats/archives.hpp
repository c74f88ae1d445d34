#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "formats/records.hpp"

namespace eddy::formats {

/// Reads an archive as one record per regular file, with the path under `name_key`. Skips
/// directories and links.
record_reader_ptr read_tar(byte_reader& source, std::string_view name_key, record_limit limit);
/// A zip file is read from its end, so it must be in memory. `bytes` must outlive the reader.
record_reader_ptr read_zip(std::string_view bytes, std::string_view name_key, record_limit limit);

/// Bento's `binary` format: a count, then each part after its length, as 32-bit big-endian numbers.
record_reader_ptr read_length_prefixed(std::string_view bytes);
std::string write_length_prefixed(std::span<const std::string_view> parts);

enum class container : std::uint8_t { tar, zip };

/// Takes one path per part. Fails with `fault::invalid` if a path would leave the target directory.
result<std::string> write_archive(container format, std::span<const std::string> paths,
                                  std::span<const std::string_view> parts);

}  // namespace eddy::formats
