#include <array>
#include <mutex>

#include <poll.h>
#include <sys/eventfd.h>

#include "core/file_descriptor.hpp"
#include "core/plugin/catalogue.hpp"
#include "core/plugin/input.hpp"
#include "net/event_loop.hpp"
#include "plugins/support/scanner.hpp"

namespace eddy::inputs {
namespace {

/// The process has one standard input, so all its readers, also across a reload, share what has
/// been read of the next record.
struct shared_input {
  std::mutex turn;
  support::record_buffer pending;
  bool at_end = false;
};

shared_input& standard_input() {
  static shared_input input;
  return input;
}

struct stdin_input final : plugin::source, support::scanner_fields {
  static void describe(plugin::spec<stdin_input>& spec) {
    spec.name("stdin").summary("Reads messages from standard input, and ends when that does.");
    spec.include<support::scanner_fields>();
    spec.field("auto_replay_nacks", &stdin_input::replays_failures, replays_failures_doc);
  }

  void open(const plugin::host& /*here*/) override { reader_ = std::make_shared<reader>(); }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    if (next_ == records_.size()) {
      next_ = 0;
      const auto how = framing(origin->rules->limits);
      records_ = co_await elsewhere{here.loop, &reader_->thread, [&] { return take_records(how); }};
      if (records_.empty()) co_return std::nullopt;
    }
    batch one;
    one.emplace_back(std::move(records_[next_++]), metadata{origin});
    co_return one;
  }

  void stop() override { ::eventfd_write(reader_->stop.get(), 1); }

 private:
  struct reader {
    file_descriptor stop{::eventfd(0, EFD_CLOEXEC)};
    net::thread_pool thread{1};
  };

  /// Blocks until there are some. None means the end.
  std::vector<std::string> take_records(const support::framing& how) const {
    auto& input = standard_input();
    const std::lock_guard lock{input.turn};
    for (;;) {
      auto records = input.pending.take(how, input.at_end);
      if (!records.empty() || input.at_end) return records;
      std::array<pollfd, 2> watched{{{reader_->stop.get(), POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
      if (::poll(watched.data(), watched.size(), -1) < 0) continue;
      if (watched[0].revents != 0) {
        if (input.pending.size() != 0) {
          log::write(log::level::warn, "stopped in the middle of a message from standard input",
                     {{"bytes_read", std::to_string(input.pending.size())}});
        }
        return {};
      }

      std::array<char, 65536> piece;
      const auto count = ::read(STDIN_FILENO, piece.data(), piece.size());
      if (count < 0 && errno != EAGAIN && errno != EINTR) {
        throw std::runtime_error{"cannot read standard input: " + describe_errno()};
      }
      input.at_end = count == 0;
      if (count > 0) input.pending.append({piece.data(), static_cast<std::size_t>(count)});
    }
  }

  std::shared_ptr<reader> reader_;
  std::vector<std::string> records_;
  std::size_t next_ = 0;
};

}  // namespace

void add_stdin(plugin::registry& registry) { registry.add<stdin_input>(); }

}  // namespace eddy::inputs
