#include "plugins/lib/polling/stream_scanner.hpp"

#include <array>

#include <fcntl.h>
#include <sys/ioctl.h>

#include "core/message/body_stream.hpp"

namespace eddy::polling {
namespace {

/// How often to check whether the scanner has read from the pipe.
constexpr duration pipe_poll_interval = std::chrono::milliseconds{10};

}  // namespace

stream_scanner::stream_scanner(std::shared_ptr<const payload> body,
                               const scanning::scan_config& settings, const limits& bounds,
                               scheduler& loop)
    : body_{std::move(body)}, loop_{loop} {
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) {
    throw std::system_error{errno, std::system_category(), "cannot make a pipe"};
  }
  read_end_ = file_descriptor{ends[0]};
  write_end_ = file_descriptor{ends[1]};
  scan_.emplace(source_.emplace(read_end_.get()), settings, bounds, "the answer");
  scan_->read_as(body_->content_type, body_->content_encoding);
  feeding_ = feed();
}

future<result<std::deque<scanning::record_group>>> stream_scanner::take(executor& thread) {
  auto groups = co_await offload{loop_, &thread, [&] { return scan_->take(stop_); }};
  if (groups && groups->empty() && body_failure_) co_return fail(*body_failure_);
  co_return groups;
}

void stream_scanner::interrupt() {
  interrupted_ = true;
  stop_.fire();
  if (body_->stream) body_->stream->abort();
}

future<void> stream_scanner::close() {
  interrupt();
  return std::move(*feeding_);
}

future<void> stream_scanner::feed() {
  co_await write_to_pipe(body_->bytes);
  while (body_->stream && !interrupted_) {
    const auto piece = co_await body_->stream->read();
    if (!piece) body_failure_ = piece.error();
    if (!piece || piece->empty()) break;
    co_await write_to_pipe(*piece);
  }
  if (!body_failure_ && !interrupted_) {
    write_end_ = file_descriptor{};
    co_return;
  }
  // Do not close the pipe: at end of file, the scanner would treat a partial record as complete.
  // Let the scanner empty the pipe, then stop it.
  int unread = 0;
  while (!interrupted_ && ::ioctl(read_end_.get(), FIONREAD, &unread) == 0 && unread != 0) {
    co_await sleep(loop_, pipe_poll_interval);
  }
  stop_.fire();
}

future<void> stream_scanner::write_to_pipe(std::string_view bytes) {
  while (!bytes.empty() && !interrupted_) {
    const auto written = ::write(write_end_.get(), bytes.data(), bytes.size());
    if (written > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(written));
    } else {
      co_await sleep(loop_, pipe_poll_interval);
    }
  }
}

}  // namespace eddy::polling
