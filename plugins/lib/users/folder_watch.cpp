#include "plugins/lib/users/folder_watch.hpp"

#include <array>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>

namespace eddy::users {
namespace {

/// Watches `folder`, or its nearest existing ancestor. Returns the inotify watch descriptor.
int watch_nearest(int changes, std::filesystem::path folder) {
  constexpr auto arrivals = IN_CREATE | IN_MOVED_TO;
  auto watch = ::inotify_add_watch(changes, folder.c_str(), arrivals | IN_DELETE | IN_MOVED_FROM);
  while (watch < 0 && errno == ENOENT && folder.has_relative_path()) {
    folder = folder.parent_path();
    watch = ::inotify_add_watch(changes, folder.c_str(), arrivals);
  }
  return watch;
}

}  // namespace

folder_watch::folder_watch(std::filesystem::path folder, std::function<void()> on_change)
    : stop_{::eventfd(0, EFD_CLOEXEC)} {
  if (!stop_) throw std::system_error{errno, std::generic_category(), "cannot watch a folder"};
  thread_ = std::thread{&folder_watch::run, this, std::move(folder), std::move(on_change)};
}

folder_watch::~folder_watch() {
  ::eventfd_write(stop_.get(), 1);
  thread_.join();
}

void folder_watch::run(const std::filesystem::path& folder,
                       const std::function<void()>& on_change) const {
  constexpr int interval_milliseconds = 1000;
  const file_descriptor changes{::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)};
  std::array waits{pollfd{stop_.get(), POLLIN, 0}, pollfd{changes.get(), POLLIN, 0}};
  std::array<char, 4096> events{};
  for (int watch = -1; waits[0].revents == 0;) {
    const auto earlier = std::exchange(watch, watch_nearest(changes.get(), folder));
    if (earlier != watch) ::inotify_rm_watch(changes.get(), earlier);
    on_change();
    ::poll(waits.data(), waits.size(), interval_milliseconds);
    while (::read(changes.get(), events.data(), events.size()) > 0) {
    }
  }
}

}  // namespace eddy::users
