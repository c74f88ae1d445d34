#include "core/telemetry/line_sink.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <vector>

#include <fcntl.h>
#include <sys/stat.h>

#include "core/telemetry/log.hpp"

namespace eddy::log {
namespace {

/// How long lines gather before they are written.
constexpr std::chrono::milliseconds batch_period{20};

struct sink_registry {
  std::mutex mutex;
  std::map<std::string, line_sink*> by_path;
  std::atomic<std::uint64_t> dropped = 0;
};

sink_registry& sinks() {
  static auto* const all = new sink_registry;
  return *all;
}

file_descriptor open_for_appending(const std::string& path) {
  // O_NONBLOCK makes the open of a pipe without a reader fail instead of hang. Writes may block.
  file_descriptor file{
      ::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0640)};
  if (file) ::fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

void close_if_regular(file_descriptor& file) {
  struct stat about{};
  if (file && ::fstat(file.get(), &about) == 0 && S_ISREG(about.st_mode)) file = file_descriptor{};
}

}  // namespace

result<line_sink*> line_sink::open(const std::string& path) {
  file_descriptor file;
  if (!path.empty()) {
    file = open_for_appending(path);
    if (!file) return fail(fault::unavailable, "cannot open " + path + ": " + describe_errno());
    close_if_regular(file);
  }
  const std::lock_guard lock{sinks().mutex};
  auto& sink = sinks().by_path[path];
  if (sink == nullptr) sink = new line_sink{path, std::move(file)};
  return sink;
}

line_sink::line_sink(std::string path, file_descriptor opened)
    : path_{std::move(path)}, file_{std::move(opened)} {
  std::thread{[this] { run(); }}.detach();
}

void line_sink::flush_all(instant deadline) {
  const std::lock_guard all{sinks().mutex};
  for (const auto& entry : sinks().by_path) {
    auto* const sink = entry.second;
    if (sink == nullptr) continue;
    std::unique_lock lock{sink->mutex_};
    sink->changed_.wait_for(lock, deadline - clock::now(),
                            [sink] { return !sink->has_lines_ && !sink->writing_; });
  }
}

std::uint64_t line_sink::dropped_lines() { return sinks().dropped; }

void line_sink::count_dropped(std::uint64_t lines) { sinks().dropped += lines; }

line_sink::buffer& line_sink::buffer_of_this_thread() {
  const std::lock_guard lock{mutex_};
  return buffers_.try_emplace(std::this_thread::get_id(), *this).first->second;
}

void line_sink::wake() {
  const std::lock_guard lock{mutex_};
  if (!std::exchange(has_lines_, true)) changed_.notify_all();
}

void line_sink::run() {
  std::vector<buffer*> due;
  std::unique_lock lock{mutex_};
  for (;;) {
    changed_.wait(lock, [this] { return has_lines_; });
    lock.unlock();
    std::this_thread::sleep_for(batch_period);
    lock.lock();
    has_lines_ = false;
    writing_ = true;
    due.clear();
    for (auto& entry : buffers_) due.push_back(&entry.second);
    lock.unlock();

    for (auto* const one : due) write_batch(*one);
    close_if_regular(file_);
    report_drops();

    lock.lock();
    writing_ = false;
    changed_.notify_all();
  }
}

void line_sink::write_batch(buffer& from) {
  {
    const std::lock_guard lock{from.mutex_};
    from.lines_.swap(batch_);
    unreported_drops_ += std::exchange(from.dropped_, 0);
  }
  if (batch_.empty()) return;
  // The rest of a torn line is gone, so end it before the next one starts.
  if (torn_) torn_ = !write("\n").empty();
  const auto unwritten = torn_ ? std::string_view{batch_} : write(batch_);
  if (const auto written = batch_.size() - unwritten.size(); written != 0) {
    torn_ = batch_[written - 1] != '\n';
  }
  const auto lost = static_cast<std::uint64_t>(std::ranges::count(unwritten, '\n'));
  count_dropped(lost);
  unreported_drops_ += lost;
  batch_.clear();
  if (batch_.capacity() >= buffer::capacity) batch_.shrink_to_fit();
}

std::string_view line_sink::write(std::string_view lines) {
  if (path_.empty()) {
    // The stream's lock keeps the other log's lines out of the batch.
    lines.remove_prefix(std::fwrite(lines.data(), 1, lines.size(), stderr));
  } else {
    if (!file_) file_ = open_for_appending(path_);
    while (file_ && !lines.empty()) {
      const auto written = ::write(file_.get(), lines.data(), lines.size());
      if (written < 0 && errno == EINTR) continue;
      if (written <= 0) break;
      lines.remove_prefix(static_cast<std::size_t>(written));
    }
  }
  if (!lines.empty()) {
    failure_ = describe_errno();
    file_ = file_descriptor{};
  }
  return lines;
}

void line_sink::report_drops() {
  if (unreported_drops_ == 0 || !warnings_.try_pass()) return;
  const auto failure = std::exchange(failure_, {});
  log::write(level::warn, "lines of the access log were dropped",
             {{"count", std::to_string(std::exchange(unreported_drops_, 0))},
              {"error", failure.empty() ? "writing was too slow" : failure}});
}

}  // namespace eddy::log
