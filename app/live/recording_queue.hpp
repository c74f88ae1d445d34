#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>

#include "core/observe/subscriber.hpp"

namespace eddy::app {

/// Holds the recordings that wait to be rendered for the live feed. Safe from any thread.
///
/// While it is full, exchanges are not observed at all. That is how heavy traffic becomes a sample.
class recording_queue final : public observe::subscriber {
 public:
  struct entry {
    std::shared_ptr<const observe::recording> recording;
    instant ended;
    std::size_t bytes = 0;
  };

  std::optional<observe::content_limits> wants(const exchange& origin,
                                               const plugin::host& input) override;
  void on_finished(const std::shared_ptr<const observe::recording>& finished) override;

  std::optional<entry> pop();
  bool empty() const { return bytes_ == 0; }

  /// Only an open queue takes the recordings that end. `close` returns what it held.
  void open();
  std::deque<entry> close();

  /// How many exchanges have been left out so far.
  std::uint64_t missed() const { return missed_; }
  void count_missed() { ++missed_; }

 private:
  std::mutex mutex_;
  std::deque<entry> entries_;
  bool open_ = false;
  std::atomic<std::size_t> bytes_ = 0;
  std::atomic<std::size_t> unfinished_ = 0;
  std::atomic<std::uint64_t> missed_ = 0;
};

}  // namespace eddy::app
