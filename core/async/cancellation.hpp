#pragma once

#include <atomic>
#include <functional>
#include <utility>

namespace eddy {

/// Tells work in flight that it is no longer wanted. Other shards may call only `fired`.
class cancellation {
 public:
  /// Calls `on_fire` if the cancellation fires during the watch's lifetime.
  class watch {
   public:
    watch(const cancellation& source, std::function<void()> on_fire)
        : source_{&source}, on_fire_{std::move(on_fire)}, next_{source.watches_} {
      source.watches_ = this;
    }
    watch(const watch&) = delete;
    watch& operator=(const watch&) = delete;
    ~watch() {
      auto** link = &source_->watches_;
      while (*link != nullptr && *link != this) link = &(*link)->next_;
      if (*link != nullptr) *link = next_;
    }

   private:
    friend cancellation;
    const cancellation* source_;
    std::function<void()> on_fire_;
    watch* next_;
  };

  bool fired() const { return fired_.load(std::memory_order_relaxed); }

  void fire() {
    fired_.store(true, std::memory_order_relaxed);
    while (watches_ != nullptr) {
      const auto notify = std::move(std::exchange(watches_, watches_->next_)->on_fire_);
      notify();
    }
  }

 private:
  std::atomic<bool> fired_ = false;
  mutable watch* watches_ = nullptr;
};

}  // namespace eddy
