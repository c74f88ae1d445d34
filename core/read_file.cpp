#include "core/read_file.hpp"

#include <array>

#include <fcntl.h>

#include "core/file_descriptor.hpp"

namespace eddy {

result<std::string> read_file(const std::string& path) {
  constexpr std::size_t max_bytes = std::size_t{16} << 20U;
  const auto unreadable = [&](const std::string& why) {
    return fail(fault::invalid, "cannot read " + path + ": " + why);
  };
  const file_descriptor file{::open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  if (!file) return unreadable(describe_errno());
  std::string contents;
  std::array<char, 16384> piece;
  while (const auto count = ::read(file.get(), piece.data(), piece.size())) {
    if (count < 0) return unreadable(describe_errno());
    contents.append(piece.data(), static_cast<std::size_t>(count));
    if (contents.size() > max_bytes) return unreadable("it is larger than 16 MiB");
  }
  return contents;
}

}  // namespace eddy
