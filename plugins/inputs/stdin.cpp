#include <mutex>

#include "core/plugin/input.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/scanning/scan.hpp"

namespace eddy::inputs {
namespace {

/// The process's standard input, shared by all `stdin` inputs and across reloads. They share the
/// buffered bytes, and also the scanner's state if their scanner settings are the same.
struct shared_input {
  std::mutex mutex;
  scanning::descriptor_reader source{STDIN_FILENO};
  std::optional<scanning::scan> active_scan;
};

shared_input& standard_input() {
  static shared_input input;
  return input;
}

struct stdin_input final : plugin::source, scanning::scanner_fields {
  static void describe(plugin::spec<stdin_input>& spec) {
    spec.name("stdin").summary(
        "Reads messages from standard input, until it ends. A record that is too long or malformed "
        "makes the pipeline fail.");
    spec.include<scanning::scanner_fields>();
    spec.field("auto_replay_nacks", &stdin_input::retries_failures, retries_failures_doc);
  }

  plugin::input_traits traits() const override { return {.reads_stdin = true}; }

  std::vector<std::string_view> metadata_keys() const override {
    return {"archive_filename", "csv_row",         "row_number",
            "row_empty",        "row_parse_error", "row_text"};
  }

  void open(const plugin::host& /*here*/) override { reader_ = std::make_shared<reader>(); }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    if (ready_.empty()) {
      const auto& bounds = origin->policy->limits;
      ready_ = co_await offload{here.loop, &reader_->thread, [&] { return take_records(bounds); }};
      if (ready_.empty()) co_return std::nullopt;
    }
    auto messages = scanning::to_messages(std::move(ready_.front()), metadata{origin});
    ready_.pop_front();
    co_return messages;
  }

  void stop() override { reader_->stop.fire(); }

 private:
  struct reader {
    scanning::stop_signal stop;
    net::thread_pool thread{1};
  };

  /// Blocks until records arrive. Returns none at the end of input.
  std::deque<scanning::record_group> take_records(const limits& bounds) const {
    auto& input = standard_input();
    const std::lock_guard lock{input.mutex};
    if (auto how = to_scan_config();
        !input.active_scan || !input.active_scan->should_continue_with(how, bounds)) {
      input.active_scan.emplace(input.source, std::move(how), bounds, "standard input");
    }
    auto groups = input.active_scan->take(reader_->stop);
    if (!groups) throw std::runtime_error{groups.error().summary};
    if (groups->empty() && input.active_scan->in_mid_record()) {
      log::write(log::level::warn, "stopped in the middle of a message from standard input",
                 {{"bytes_read", std::to_string(input.source.data().size())}});
    }
    return std::move(*groups);
  }

  std::shared_ptr<reader> reader_;
  std::deque<scanning::record_group> ready_;
};

}  // namespace

void add_stdin(plugin::registry& registry) { registry.add<stdin_input>(); }

}  // namespace eddy::inputs
