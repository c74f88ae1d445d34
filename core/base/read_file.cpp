#include "core/base/read_file.hpp"

#include <array>

#include <fcntl.h>

#include "core/base/file_descriptor.hpp"
#include "core/encoding/charset.hpp"

namespace eddy {

result<std::string> read_bounded(const std::string& path, std::size_t limit) {
  const file_descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return fail(fault::invalid, describe_errno());
  std::string contents;
  std::array<char, 16384> piece;
  while (contents.size() <= limit) {
    const auto count = ::read(file.get(), piece.data(), piece.size());
    if (count < 0) return fail(fault::invalid, describe_errno());
    if (count == 0) break;
    contents.append(piece.data(), static_cast<std::size_t>(count));
  }
  return contents;
}

result<std::string> read_file(const std::string& path) {
  constexpr std::size_t max_bytes = std::size_t{16} << 20U;
  auto contents = read_bounded(path, max_bytes);
  if (contents && contents->size() <= max_bytes) return contents;
  const auto why = contents ? "it is larger than 16 MiB" : contents.error().summary;
  return fail(contents ? fault::too_large : fault::invalid, "cannot read " + path + ": " + why);
}

result<std::string> read_text_file(const std::string& path) {
  auto contents = read_file(path);
  if (!contents) return contents;
  if (const auto valid = check_utf8(*contents); !valid) {
    return fail(fault::invalid, path + ": " + valid.error().summary + "; save the file as UTF-8");
  }
  return contents;
}

}  // namespace eddy
