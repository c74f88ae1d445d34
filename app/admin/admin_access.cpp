#include "app/admin/admin_access.hpp"

#include <array>

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include "app/admin/admin_error.hpp"
#include "core/base/read_file.hpp"
#include "net/socket/address.hpp"
#include "store/data_dir.hpp"

namespace eddy::app {
namespace {

constexpr const char* admin_token_file = "admin.token";

}  // namespace

std::string admin_address(std::string_view given) {
  constexpr std::string_view scheme = "http://";
  if (given.starts_with(scheme)) given.remove_prefix(scheme.size());
  if (given.ends_with('/')) given.remove_suffix(1);
  if (given.find('/') != std::string_view::npos || !net::parse_host_port(given)) {
    throw std::invalid_argument{
        fmt::format("expected the admin address as host:port, as in {}, not \"{}\"",
                    default_admin_address, given)};
  }
  return std::string{given};
}

void check_pipeline_name(std::string_view name) {
  constexpr std::size_t longest = 64;
  constexpr std::string_view allowed =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_";
  if (name.empty() || name.size() > longest || name.starts_with('-') || name.starts_with('_') ||
      name.find_first_not_of(allowed) != std::string_view::npos) {
    throw admin_error{admin_error::bad_request,
                      "a pipeline's name has 1 to 64 letters, digits, - and _, and starts with a "
                      "letter or a digit"};
  }
}

file_descriptor lock_data_dir(const std::filesystem::path& data_dir) {
  auto lock = store::open_private(data_dir / "serve.lock");
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) return lock;
  const auto why = errno == EWOULDBLOCK
                       ? "another eddy serve is using it; give each its own --data-dir"
                       : describe_errno();
  throw std::runtime_error{"cannot lock " + data_dir.string() + ": " + why};
}

std::string ensure_admin_token(const std::filesystem::path& data_dir) {
  const auto path = data_dir / admin_token_file;
  const auto file = store::open_private(path);
  // Two processes may start together, and must agree on the token.
  ::flock(file.get(), LOCK_EX);
  // A file restored from a backup may have lost its permissions.
  ::fchmod(file.get(), S_IRUSR | S_IWUSR);
  if (std::filesystem::is_empty(path)) {
    std::array<unsigned char, 32> random{};
    const bool drawn = ::getentropy(random.data(), random.size()) == 0;
    const auto line = fmt::format("{:02x}\n", fmt::join(random, ""));
    if (!drawn || ::write(file.get(), line.data(), line.size()) != std::ssize(line) ||
        ::fsync(file.get()) != 0) {
      throw std::runtime_error{"cannot write " + path.string() + ": " + describe_errno()};
    }
  }
  return read_admin_token(data_dir);
}

std::string read_admin_token(const std::filesystem::path& data_dir) {
  const auto path = data_dir / admin_token_file;
  auto token = read_file(path);
  if (!token) {
    throw std::runtime_error{token.error().summary +
                             "; give the --data-dir that the server runs with"};
  }
  token->erase(token->find_last_not_of(" \r\n") + 1);
  if (token->empty()) {
    throw std::runtime_error{path.string() + " holds no token; delete it, and restart the server"};
  }
  return std::move(*token);
}

}  // namespace eddy::app
