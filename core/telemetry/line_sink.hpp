#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "core/base/error.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/base/throttle.hpp"

namespace eddy::log {

/// Writes lines to a file or to standard error, in batches, from a thread of its own.
///
/// Each shard formats straight into its own buffer. A line that finds the buffer full, or that
/// cannot be written, is dropped and counted. A regular file is opened anew for each batch, so it
/// may be rotated at any time.
class line_sink {
 public:
  /// The lines of one thread. Only the sink's thread competes for the lock, once for each batch.
  class buffer {
   public:
    explicit buffer(line_sink& owner) : owner_{owner} {}

    /// `format` appends one line, with its newline, to the string that it is given.
    template <class Format>
    void add(const Format& format) {
      std::unique_lock lock{mutex_};
      if (lines_.size() >= capacity) {
        ++dropped_;
        count_dropped(1);
        return;
      }
      const bool first = lines_.empty();
      format(lines_);
      lock.unlock();
      if (first) owner_.wake();
    }

   private:
    friend line_sink;
    static constexpr std::size_t capacity = std::size_t{4} << 20U;

    line_sink& owner_;
    std::mutex mutex_;
    std::string lines_;
    std::uint64_t dropped_ = 0;
  };

  /// Returns the sink of a file, or of standard error if `path` is empty. Fails if the file cannot
  /// be opened. It blocks. A sink is never destroyed, since its thread may be stuck in a write.
  static result<line_sink*> open(const std::string& path);

  /// Waits until every sink has written its lines, or until `deadline`.
  static void flush_all(instant deadline);

  /// The lines that all sinks have dropped.
  static std::uint64_t dropped_lines();

  buffer& buffer_of_this_thread();

 private:
  line_sink(std::string path, file_descriptor opened);

  static void count_dropped(std::uint64_t lines);
  void wake();
  void run();
  void write_batch(buffer& from);
  /// Returns the part of `lines` that was not written, and sets `failure_` if there is one.
  std::string_view write(std::string_view lines);
  void report_drops();

  const std::string path_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<std::thread::id, buffer> buffers_;
  bool has_lines_ = false;
  bool writing_ = false;

  // Only the sink's thread uses these.
  /// Stays open unless it is a regular file. The reader of a pipe would take a close for the end.
  file_descriptor file_;
  std::string batch_;
  /// Whether a write failed within a line.
  bool torn_ = false;
  std::uint64_t unreported_drops_ = 0;
  std::string failure_;
  throttle warnings_{std::chrono::seconds{10}};
};

}  // namespace eddy::log
