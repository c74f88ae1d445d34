#include "store/data_dir.hpp"

#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>

namespace eddy::store {
namespace {

void create_private_folder(const std::filesystem::path& folder) {
  if (folder.empty() || std::filesystem::exists(folder)) return;
  create_private_folder(folder.parent_path());
  if (::mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw std::system_error{errno, std::generic_category(), "cannot create " + folder.string()};
  }
}

}  // namespace

void create_private(const std::filesystem::path& file) {
  create_private_folder(file.parent_path());
  // Closing a descriptor of our own would drop the locks that SQLite holds on the file.
  if (::mknod(file.c_str(), S_IFREG | S_IRUSR | S_IWUSR, 0) != 0 && errno != EEXIST) {
    throw std::system_error{errno, std::generic_category(), "cannot create " + file.string()};
  }
}

file_descriptor open_private(const std::filesystem::path& file) {
  create_private(file);
  file_descriptor opened{::open(file.c_str(), O_RDWR | O_CLOEXEC)};
  if (!opened) throw std::runtime_error{"cannot open " + file.string() + ": " + describe_errno()};
  return opened;
}

}  // namespace eddy::store
