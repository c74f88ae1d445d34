#include "net/http1/tunnel.hpp"

namespace eddy::net {

future<void> tunnel::join(stream& caller, duration idle_timeout, memory_account account) {
  idle_until_ = from_now(idle_timeout);
  auto inward = copy(caller, *upstream_, idle_timeout, account);
  co_await copy(*upstream_, caller, idle_timeout, account);
  co_await inward;
}

future<void> tunnel::copy(stream& from, stream& to, duration idle_timeout, memory_account account) {
  auto status = io::ok;
  while (status == io::ok) {
    if (const auto bytes = from.unread(); !bytes.empty()) {
      auto writing = to.write(idle_timeout, bytes);
      const auto held = account.take(writing.await_ready() ? 0 : bytes.size());
      status = co_await writing;
      from.consume(bytes.size());
      idle_until_ = from_now(idle_timeout);
    } else {
      status = co_await from.fill(idle_until_);
      if (status == io::timed_out && clock::now() < idle_until_) status = io::ok;
    }
  }
  if (status == io::eof) {
    to.finish_sending();
  } else {
    from.close();
    to.close();
  }
}

future<result<std::string_view>> tunnel::read() {
  co_return fail(fault::delivery, "a connection that switched protocols has no body to read");
}

}  // namespace eddy::net
