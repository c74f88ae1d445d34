#include "app/live/recording_queue.hpp"

#include "app/live/masking.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_queued_bytes = std::size_t{16} << 20U;

// A recording is charged to no memory budget. So once many exchanges are in flight, each keeps
// less.
constexpr std::size_t max_full_recordings = 64;
constexpr std::size_t max_recordings = 2048;
constexpr observe::content_limits full_content{10, tap::bytes_to_read(max_compared_body),
                                               std::size_t{512} << 10U};
constexpr observe::content_limits brief_content{1, std::size_t{4} << 10U, std::size_t{24} << 10U};

/// An estimate, which is high because it counts a shared body for each step.
std::size_t bytes_in(const observe::recording& source) {
  auto bytes = sizeof source + (source.steps.size() * sizeof(observe::step));
  const auto add = [&](const observe::body_snapshot& body) {
    if (body.kept) bytes += body.kept->bytes.size();
  };
  if (source.request)
    bytes += source.request->target.size() + source.request->headers.wire().size();
  if (source.response) add(source.response->body);
  for (const auto& one : source.steps) {
    for (const auto* side : {&one.before, &one.after}) {
      for (const auto& kept : side->messages) {
        add(kept.body);
        for (const auto& key : kept.metadata) bytes += sizeof key + key.content.weight();
      }
    }
  }
  return bytes;
}

}  // namespace

std::optional<observe::content_limits> recording_queue::wants(const exchange& /*origin*/,
                                                              const plugin::host& /*input*/) {
  if (bytes_ >= max_queued_bytes || unfinished_ >= max_recordings) {
    count_missed();
    return std::nullopt;
  }
  return ++unfinished_ <= max_full_recordings ? full_content : brief_content;
}

void recording_queue::on_finished(const std::shared_ptr<const observe::recording>& finished) {
  --unfinished_;
  const auto bytes = bytes_in(*finished);
  const std::lock_guard lock{mutex_};
  if (!open_) return;
  bytes_ += bytes;
  entries_.push_back({finished, clock::now(), bytes});
}

std::optional<recording_queue::entry> recording_queue::pop() {
  const std::lock_guard lock{mutex_};
  if (entries_.empty()) return std::nullopt;
  auto first = std::move(entries_.front());
  entries_.pop_front();
  bytes_ -= first.bytes;
  return first;
}

void recording_queue::open() {
  const std::lock_guard lock{mutex_};
  open_ = true;
}

std::deque<recording_queue::entry> recording_queue::close() {
  const std::lock_guard lock{mutex_};
  open_ = false;
  bytes_ = 0;
  return std::exchange(entries_, {});
}

}  // namespace eddy::app
