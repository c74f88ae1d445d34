#include "net/poller.hpp"

#include <system_error>

#include "net/event_loop.hpp"

namespace eddy::net {
namespace {

constexpr std::array all_readiness{readiness::writable, readiness::readable, readiness::failed};

std::uint32_t event_for(readiness what) {
  if (what == readiness::failed) return EPOLLERR;
  return what == readiness::readable ? EPOLLIN : EPOLLOUT;
}

}  // namespace

poller::poller() : epoll_{::epoll_create1(EPOLL_CLOEXEC)} {
  if (!epoll_) throw std::system_error{errno, std::system_category(), "epoll_create1"};
}

bool poller::dispatch() {
  const int count = ::epoll_wait(epoll_.get(), events_.data(), static_cast<int>(events_.size()), 0);
  if (count <= 0) return false;
  undelivered_ = std::span{events_}.first(static_cast<std::size_t>(count));
  for (; !undelivered_.empty(); undelivered_ = undelivered_.subspan(1)) {
    const auto& event = undelivered_.front();
    auto* const watched = static_cast<watched_descriptor*>(event.data.ptr);
    if (watched == nullptr) continue;
    const bool ended = (event.events & (EPOLLERR | EPOLLHUP)) != 0;
    const auto due = ended ? watched->awaited_ : event.events & watched->awaited_;
    if (due == 0) watched->register_for(watched->awaited_);
    for (const auto what : all_readiness) {
      // Closing clears the event, and the last call may have done that.
      if ((due & event_for(what)) == 0 || event.data.ptr == nullptr) continue;
      watched->awaited_ &= ~event_for(what);
      watched->on_ready_(what);
    }
  }
  return true;
}

watched_descriptor::watched_descriptor(scheduler& loop, file_descriptor descriptor,
                                       std::function<void(readiness)> on_ready)
    : poller_{&static_cast<event_loop&>(loop).sockets()},
      descriptor_{std::move(descriptor)},
      on_ready_{std::move(on_ready)} {}

void watched_descriptor::await(readiness wanted) {
  awaited_ |= event_for(wanted);
  if (descriptor_ && (awaited_ & ~registered_) != 0) register_for(awaited_);
}

void watched_descriptor::register_for(std::uint32_t events) {
  // Even with no interest a hang-up would be reported for ever, so then it leaves the set.
  const int change = registered_ == 0 ? EPOLL_CTL_ADD : events == 0 ? EPOLL_CTL_DEL : EPOLL_CTL_MOD;
  epoll_event wanted{.events = events, .data = {.ptr = this}};
  // If the kernel has no room for it, the wait ends at its deadline.
  if (::epoll_ctl(poller_->descriptor(), change, get(), &wanted) == 0) registered_ = events;
}

void watched_descriptor::close() {
  if (!descriptor_) return;
  for (auto& event : poller_->undelivered_) {
    if (event.data.ptr == this) event.data.ptr = nullptr;
  }
  const file_descriptor closing{std::move(descriptor_)};
}

}  // namespace eddy::net
