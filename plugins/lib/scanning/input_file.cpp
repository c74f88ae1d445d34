#include "plugins/lib/scanning/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace eddy::scanning {
namespace {

tl::unexpected<error> file_failure(const std::string& path, std::string_view cause) {
  return fail(fault::processing, fmt::format("{}: {}", path, cause));
}

auto fingerprint(const struct stat& status) {
  return std::tuple{status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
                    status.st_mtim.tv_nsec};
}

}  // namespace

result<void> file_version::remove() const {
  struct stat now{};
  if (::stat(path.c_str(), &now) != 0) {
    return errno == ENOENT ? result<void>{} : file_failure(path, describe_errno());
  }
  if (!S_ISREG(now.st_mode)) return file_failure(path, "it is not a regular file");
  if (fingerprint(now) != fingerprint(status)) return file_failure(path, "it has changed");
  if (::unlink(path.c_str()) != 0) return file_failure(path, describe_errno());
  return {};
}

result<std::unique_ptr<input_file>> input_file::open(const std::string& path,
                                                     const scan_config& settings,
                                                     const limits& bounds) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer and ignore the stop signal.
  file_descriptor opened{::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
  if (!opened && errno == ENOENT) return nullptr;
  file_version found{path};
  if (!opened || ::fstat(opened.get(), &found.status) != 0)
    return file_failure(path, describe_errno());
  return std::make_unique<input_file>(std::move(opened), std::move(found), settings, bounds);
}

}  // namespace eddy::scanning
