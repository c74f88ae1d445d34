#include "net/socket/bind.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include <fcntl.h>
#include <linux/filter.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/number_text.hpp"
#include "net/socket/address.hpp"
#include "net/socket/tcp_options.hpp"

namespace eddy::net {
namespace {

auto last_failure() { return fail(fault::unavailable, describe_errno()); }

file_descriptor socket_for(const socket_address& local) {
  return file_descriptor{
      ::socket(local.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
}

int number_in_variable(const char* name) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment once shards run.
  const char* text = std::getenv(name);
  return number_from<int>(text != nullptr ? text : "").value_or(0);
}

bool is_wildcard(const socket_address& one) { return one.ip() == "0.0.0.0" || one.ip() == "::"; }

/// Returns a copy of the descriptor, so that the socket and its queue outlast the listener.
file_descriptor inherited_socket(const std::vector<socket_address>& wanted) {
  constexpr int first = 3;
  if (number_in_variable("LISTEN_PID") != ::getpid()) return file_descriptor{};
  for (int passed = first; passed - first < number_in_variable("LISTEN_FDS"); ++passed) {
    socket_address local;
    if (::getsockname(passed, local.get(), &local.size) != 0) continue;
    // systemd binds a bare port on IPv6, which also takes IPv4 callers.
    const auto matches = [&](const socket_address& one) {
      return one.text() == local.text() ||
             (is_wildcard(one) && is_wildcard(local) && one.port() == local.port());
    };
    if (std::ranges::none_of(wanted, matches)) continue;
    ::fcntl(passed, F_SETFL, ::fcntl(passed, F_GETFL) | O_NONBLOCK);
    if (!local.is_unix()) set_tcp_options(passed);
    return file_descriptor{::fcntl(passed, F_DUPFD_CLOEXEC, 0)};
  }
  return file_descriptor{};
}

/// Sends all new connections to the second of the sockets that share a port, which is the newer
/// one. The older one can then close without resetting a caller whose handshake is under way. With
/// one socket, the kernel ignores the choice.
void prefer_newer_socket(int socket) {
  sock_filter choose_second{.code = BPF_RET | BPF_K, .jt = 0, .jf = 0, .k = 1};
  const sock_fprog program{.len = 1, .filter = &choose_second};
  ::setsockopt(socket, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program);
}

result<file_descriptor> bind_tcp(const host_port& address, bool reuse_port) {
  auto candidates = look_up(address);
  if (!candidates) return fail(candidates.error());
  if (auto passed = inherited_socket(*candidates)) return passed;
  // For "localhost" callers expect 127.0.0.1, and with no host, an IPv6 socket takes both kinds.
  const int preferred = address.host.empty() ? AF_INET6 : AF_INET;
  std::ranges::stable_partition(
      *candidates, [&](const auto& one) { return one.storage.ss_family == preferred; });

  for (const auto& local : *candidates) {
    auto socket = socket_for(local);
    if (!socket) continue;
    const int on = 1;
    ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (reuse_port) ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    set_tcp_options(socket.get());
    if (::bind(socket.get(), local.get(), local.size) != 0 ||
        ::listen(socket.get(), SOMAXCONN) != 0) {
      return last_failure();
    }
    if (reuse_port) prefer_newer_socket(socket.get());
    return socket;
  }
  return last_failure();
}

bool is_listened_on(const socket_address& local) {
  return ::connect(socket_for(local).get(), local.get(), local.size) == 0 || errno == EAGAIN;
}

/// Binds under another name and renames, so that the path always has a socket with the right mode.
result<file_descriptor> bind_unix(const std::string& path, const plugin::listen_settings& options) {
  const auto local = unix_socket_address(path);
  if (!local) return fail(local.error());
  if (auto passed = inherited_socket({*local})) return passed;
  std::error_code unknown;
  const auto existing = std::filesystem::symlink_status(path, unknown);
  if (exists(existing) && !is_socket(existing)) {
    return fail(fault::unavailable, "a file that is not a socket has this path");
  }
  if (!options.reuse_port && is_listened_on(*local)) {
    return fail(fault::unavailable, describe_errno(EADDRINUSE));
  }

  const auto staged_path = path + '~';
  const auto staged = unix_socket_address(staged_path);
  if (!staged) return fail(staged.error());
  if (std::filesystem::is_socket(staged_path, unknown)) ::unlink(staged_path.c_str());
  auto socket = socket_for(*local);
  if (!socket || ::bind(socket.get(), staged->get(), staged->size) != 0) return last_failure();
  constexpr int octal = 8;
  const auto mode = static_cast<mode_t>(std::stoul(options.socket_mode, nullptr, octal));
  if (::chmod(staged_path.c_str(), mode) != 0 || ::listen(socket.get(), SOMAXCONN) != 0 ||
      ::rename(staged_path.c_str(), path.c_str()) != 0) {
    return last_failure();
  }
  return socket;
}

}  // namespace

result<file_descriptor> bind_listener(const std::string& address,
                                      const plugin::listen_settings& options) {
  if (const auto path = unix_path(address)) return bind_unix(std::string{*path}, options);
  return bind_tcp(parse_host_port(address).value(), options.reuse_port);
}

}  // namespace eddy::net
