#include "net/loop/poller.hpp"

#include <algorithm>
#include <system_error>

namespace eddy::net {
namespace {

constexpr std::array all_readiness{readiness::writable, readiness::readable, readiness::failed};

std::uint32_t event_for(readiness what) {
  if (what == readiness::failed) return EPOLLERR;
  return what == readiness::readable ? EPOLLIN : EPOLLOUT;
}

}  // namespace

file_descriptor opened(int descriptor, const char* call) {
  if (descriptor < 0) throw std::system_error{errno, std::system_category(), call};
  return file_descriptor{descriptor};
}

poller::poller() : epoll_{opened(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1")} {}

void poller::collect(bool wait_for_one) {
  const int count = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()),
                                 wait_for_one ? -1 : 0);
  undelivered_ = std::span{events_}.first(static_cast<std::size_t>(std::max(count, 0)));
}

void poller::dispatch() {
  for (; !undelivered_.empty(); undelivered_ = undelivered_.subspan(1)) {
    const auto& event = undelivered_.front();
    auto* const watched = static_cast<watched_descriptor*>(event.data.ptr);
    if (watched == nullptr) continue;
    const bool ended = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
    const auto due = ended ? watched->awaited_ : event.events & watched->awaited_;
    if (due == 0) watched->register_for(watched->awaited_);
    for (const auto what : all_readiness) {
      // The previous callback may have closed the descriptor, which clears the event.
      if ((due & event_for(what)) == 0 || event.data.ptr == nullptr) continue;
      watched->awaited_ &= ~event_for(what);
      watched->on_ready_(what);
    }
  }
}

watched_descriptor::watched_descriptor(poller& watcher, file_descriptor descriptor,
                                       std::function<void(readiness)> on_ready)
    : poller_{&watcher}, descriptor_{std::move(descriptor)}, on_ready_{std::move(on_ready)} {}

void watched_descriptor::await(readiness wanted) {
  awaited_ |= event_for(wanted);
  if (descriptor_ && (awaited_ & ~registered_) != 0) register_for(awaited_);
}

void watched_descriptor::register_for(std::uint32_t events) {
  // epoll reports a hang-up even for an empty mask, and for ever, so the descriptor is removed.
  const int change = registered_ == 0 ? EPOLL_CTL_ADD : events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  epoll_event wanted{.events = events, .data = {.ptr = this}};
  // If the kernel has no room for it, the wait ends at its deadline.
  if (::epoll_ctl(poller_->epoll_.get(), change, get(), &wanted) == 0) registered_ = events;
}

void watched_descriptor::unregister_and_close() {
  ::epoll_ctl(poller_->epoll_.get(), EPOLL_CTL_DEL, descriptor_.get(), nullptr);
  close();
}

void watched_descriptor::close() {
  if (!descriptor_) return;
  for (auto& event : poller_->undelivered_) {
    if (event.data.ptr == this) event.data.ptr = nullptr;
  }
  const file_descriptor closing{std::move(descriptor_)};
}

}  // namespace eddy::net
