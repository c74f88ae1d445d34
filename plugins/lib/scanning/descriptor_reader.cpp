#include "plugins/lib/scanning/descriptor_reader.hpp"

#include <array>

#include <poll.h>
#include <sys/eventfd.h>

namespace eddy::scanning {

stop_signal::stop_signal() : event_{::eventfd(0, EFD_CLOEXEC)} {
  if (!event_) throw std::system_error{errno, std::system_category(), "eventfd"};
}

void stop_signal::fire() const { ::eventfd_write(event_.get(), 1); }

std::size_t descriptor_reader::produce(std::span<char> buffer) {
  for (;;) {
    std::array<pollfd, 2> watched{{{stop->descriptor(), POLLIN, 0}, {fd_, POLLIN, 0}}};
    const int ready = ::poll(watched.data(), watched.size(), may_wait ? -1 : 0);
    if (ready == 0 || watched[0].revents != 0) throw interrupted{};
    const auto count = ready > 0 ? ::read(fd_, buffer.data(), buffer.size()) : -1;
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EAGAIN && errno != EINTR) {
      throw formats::read_error{fault::processing, describe_errno()};
    }
  }
}

}  // namespace eddy::scanning
