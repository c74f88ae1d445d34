#include "core/telemetry/log.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>

#include <unistd.h>

#include "core/telemetry/line_sink.hpp"
#include "core/value/json.hpp"
#include "core/value/value.hpp"

namespace eddy::log {
namespace {

/// Replaced settings are never freed, so that a line can be written without a lock.
struct revision {
  settings how;
  const revision* earlier;
  /// Rendered ahead, since rendering allocates.
  std::string out_of_memory;
};

const revision* make_revision(settings how, const revision* earlier) {
  auto untimed = how;
  untimed.add_timestamp = false;
  auto line = render(untimed, level::fatal, "out of memory",
                     {{"hint", "allow more memory, or lower limits.max_buffered_bytes"}});
  return new revision{std::move(how), earlier, std::move(line)};
}

std::atomic<const revision*>& latest() {
  static std::atomic<const revision*> known{make_revision({}, nullptr)};
  return known;
}

const settings& current() { return latest().load()->how; }

/// Writes to standard error from its own thread.
///
/// The backlog is bounded in bytes and written in one piece, so a burst loses nothing. If the
/// reader of standard error stalls, lines beyond the bound are dropped and counted.
class line_queue {
 public:
  line_queue() {
    std::thread{[this] { run(); }}.detach();
  }

  void push(std::string_view line) {
    constexpr std::size_t capacity = std::size_t{8} << 20U;
    const std::lock_guard lock{mutex_};
    if (backlog_.size() >= capacity) {
      ++dropped_;
      return;
    }
    backlog_ += line;
    changed_.notify_all();
  }

  void flush() {
    std::unique_lock lock{mutex_};
    changed_.wait_for(lock, std::chrono::seconds{2}, [&] { return backlog_.empty() && !writing_; });
  }

 private:
  void run() {
    std::unique_lock lock{mutex_};
    for (;;) {
      changed_.wait(lock, [&] { return !backlog_.empty(); });
      auto lines = std::exchange(backlog_, {});
      if (dropped_ != 0) {
        lines += render(current(), level::warn, "standard error was too slow; lines were dropped",
                        {{"count", std::to_string(std::exchange(dropped_, 0))}});
      }
      writing_ = true;
      lock.unlock();
      std::fwrite(lines.data(), 1, lines.size(), stderr);
      lock.lock();
      writing_ = false;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::string backlog_;
  std::size_t dropped_ = 0;
  bool writing_ = false;
};

line_queue& queue() {
  // Never destroyed: its thread may be stuck in a write when the process ends.
  static auto* const lines = new line_queue;
  return *lines;
}

std::string logfmt_word(std::string_view text) {
  const bool plain = !text.empty() && std::ranges::all_of(text, [](char c) {
    return c > ' ' && c < 0x7f && c != '"' && c != '=' && c != '\\';
  });
  return plain ? std::string{text} : json::write(text);
}

}  // namespace

std::string time_now() {
  using namespace std::chrono;
  const auto elapsed = floor<milliseconds>(system_clock::now().time_since_epoch());
  const auto whole = floor<seconds>(elapsed);
  return to_text(
      timestamp{whole.count(), static_cast<std::uint32_t>(nanoseconds{elapsed - whole}.count())});
}

std::string render(const settings& how, level severity, std::string_view text,
                   const named_values& fields) {
  constexpr std::array level_names{"trace", "debug", "info", "warning", "error", "fatal", "off"};
  const bool as_json = how.style == format::json;
  std::string line;
  const auto add = [&](std::string_view key, std::string_view content) {
    if (as_json) {
      line.append(line.empty() ? "{" : ",").append(json::write(key) + ':' + json::write(content));
    } else {
      line.append(line.empty() ? "" : " ").append(logfmt_word(key) + '=' + logfmt_word(content));
    }
  };
  if (how.add_timestamp) add(how.timestamp_name, time_now());
  add(how.level_name, level_names.at(static_cast<std::size_t>(severity)));
  add(how.message_name, text);
  for (const auto& [key, content] : fields) {
    // A field made from a message must not be able to spoof the line's time, level or text.
    const bool taken =
        key == how.timestamp_name || key == how.level_name || key == how.message_name;
    add(taken ? "fields." + key : key, content);
  }
  for (const auto& [key, content] : how.static_fields) add(key, content);
  return line.append(as_json ? "}\n" : "\n");
}

void configure(settings how) { latest() = make_revision(std::move(how), latest()); }

bool enabled(level severity) { return severity >= current().threshold; }

void write(level severity, std::string_view text, const named_values& fields) {
  if (enabled(severity)) queue().push(render(current(), severity, text, fields));
}

void write_out_of_memory() noexcept {
  const auto& line = latest().load()->out_of_memory;
  std::ignore = ::write(STDERR_FILENO, line.data(), line.size());
}

void flush() {
  line_sink::flush_all(from_now(std::chrono::seconds{2}));
  queue().flush();
}

}  // namespace eddy::log
