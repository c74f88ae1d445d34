#include "store/journal.hpp"

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "core/base/scheduling.hpp"
#include "store/journal_worker.hpp"

namespace eddy::store {

using namespace std::chrono_literals;

/// The thread that runs a `journal_worker`.
class journal::worker_thread final : public executor {
 public:
  explicit worker_thread(std::filesystem::path file) : worker{std::move(file)} {}

  ~worker_thread() override {
    post([this] { stopping_ = true; });
    thread_.join();
  }

  void post(std::function<void()> task) override {
    std::unique_lock lock{mutex_};
    tasks_.push_back(std::move(task));
    const bool first = tasks_.size() == 1;
    lock.unlock();
    if (first) wake_.notify_one();
  }

  /// Queues a report for the next commit. Waiting briefly lets it share a sync with an append.
  void report(lease_report one) {
    std::unique_lock lock{mutex_};
    reports_.push_back(std::move(one));
    const bool first = reports_.size() == 1;
    lock.unlock();
    if (first) post([this] { commit_by_ = std::min(commit_by_, from_now(worker.report_delay())); });
  }

  /// An awaitable that runs `start` on the journal's thread. `start` must arrange for the waiter to
  /// reach `worker.ready_waiters`.
  template <class Function>
  struct call {
    worker_thread* thread;
    executor* home;
    Function start;

    bool await_ready() const { return false; }
    void await_suspend(std::coroutine_handle<> waiter) {
      thread->post([this, waiter] { start(journal_waiter{home, waiter}); });
    }
    void await_resume() const {}
  };

  template <class Function>
  call<Function> begin(executor& home, Function start) {
    return {this, &home, std::move(start)};
  }

  void collect_reports() {
    const std::lock_guard lock{mutex_};
    std::ranges::move(reports_, std::back_inserter(worker.reports));
    reports_.clear();
    // Every reader reports at the start, so the room for a burst is not kept.
    constexpr std::size_t max_kept = 256;
    if (reports_.capacity() > max_kept) reports_.shrink_to_fit();
  }

  journal_worker worker;

 private:
  void run() {
    yield_to_shards();
    for (auto maintain_at = from_now(1s); !stopping_;) {
      const auto wake_at = std::min({maintain_at, commit_by_, worker.next_try()});
      for (const auto& task : next_tasks(wake_at)) task();
      if (!worker.appends.empty() || clock::now() >= commit_by_) {
        collect_reports();
        if (!worker.appends.empty() || !worker.reports.empty()) worker.commit();
        commit_by_ = worker.reports.empty() ? never : from_now(1s);
        resume_waiters();
      }
      if (clock::now() >= maintain_at) maintain_at = from_now(worker.maintain() ? 5ms : 1000ms);
      worker.serve();
      resume_waiters();
    }
  }

  std::vector<std::function<void()>> next_tasks(instant latest) {
    std::unique_lock lock{mutex_};
    wake_.wait_until(lock, latest, [this] { return !tasks_.empty(); });
    return std::exchange(tasks_, {});
  }

  /// Resumes the ready waiters, with one task for each shard.
  void resume_waiters() {
    std::map<executor*, std::vector<std::coroutine_handle<>>> by_home;
    for (const auto& [home, resume] : worker.ready_waiters) by_home[home].push_back(resume);
    worker.ready_waiters.clear();
    for (auto& [home, waiters] : by_home) {
      home->post([all = std::move(waiters)] {
        for (const auto resume : all) resume();
      });
    }
  }

  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::function<void()>> tasks_;
  std::vector<lease_report> reports_;
  instant commit_by_ = never;
  bool stopping_ = false;
  std::thread thread_{[this] { run(); }};
};

journal& journal::at(const std::filesystem::path& file) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, journal> all;
  const auto name = std::filesystem::weakly_canonical(std::filesystem::absolute(file));
  const std::lock_guard lock{mutex};
  return all.try_emplace(name, name).first->second;
}

journal::journal(std::filesystem::path file)
    : thread_{std::make_unique<worker_thread>(std::move(file))} {}

journal::~journal() = default;

future<result<void>> journal::join(channel_ref chan, scheduler& home) {
  co_return co_await offload{home, thread_.get(), [&] { return thread_->worker.join(chan); }};
}

future<void> journal::leave(channel_ref chan, scheduler& home) {
  leave_nowait(chan);
  co_await thread_->begin(
      home, [&](journal_waiter self) { thread_->worker.ready_waiters.push_back(self); });
}

void journal::leave_nowait(channel_ref chan) {
  thread_->post([thread = thread_.get(), chan = std::move(chan)] {
    thread->collect_reports();
    thread->worker.leave(*chan);
  });
}

future<result<void>> journal::append(channel& chan, std::string content,
                                     std::optional<std::string> failure, scheduler& home,
                                     std::string progress) {
  result<void> outcome;
  co_await thread_->begin(home, [&](journal_waiter self) {
    thread_->worker.appends.push_back({&chan, content, &failure, progress, &outcome, self});
  });
  co_return outcome;
}

future<std::vector<lease>> journal::fetch(channel& chan, scheduler& home) {
  co_await thread_->begin(home, [&](journal_waiter self) {
    // Reading must not end while a deferral is on its way.
    if (chan.ends_when_empty) thread_->collect_reports();
    thread_->worker.start_fetch(chan, self);
  });
  co_return std::exchange(chan.fetched, {});
}

void journal::interrupt_fetch(channel_ref chan) {
  thread_->post(
      [thread = thread_.get(), chan = std::move(chan)] { thread->worker.interrupt_fetch(*chan); });
}

void journal::rewind(channel_ref chan) {
  chan->rewinding = true;
  thread_->report(rewind_request{std::move(chan)});
}

void journal::end_lease(lease_end ended) { thread_->report(std::move(ended)); }

void journal::note_failure(lease_failure failed) { thread_->report(std::move(failed)); }

void journal::retry_deferred(channel_ref chan) { thread_->report(std::move(chan)); }

void journal::stop(channel_ref chan) {
  thread_->post([thread = thread_.get(), chan = std::move(chan)] { thread->worker.stop(*chan); });
}

void journal::end_when_empty(channel_ref chan, bool retired) {
  thread_->post([thread = thread_.get(), chan = std::move(chan), retired] {
    thread->collect_reports();
    thread->worker.end_when_empty(*chan, retired);
  });
}

void journal::watch_unclaimed(metrics::meter meter) {
  thread_->post([thread = thread_.get(), meter = std::move(meter)] {
    thread->worker.watch_unclaimed(meter);
  });
}

}  // namespace eddy::store
