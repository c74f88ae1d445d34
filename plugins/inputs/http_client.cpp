#include "core/encoding/charset.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/polling/fetching_source.hpp"
#include "plugins/lib/polling/stream_scanner.hpp"

namespace eddy::inputs {
namespace {

struct stream_settings : scanning::scanner_fields {
  bool enabled = false;
  bool reconnect = true;

  static void describe(config::spec<stream_settings>& spec) {
    spec.field("enabled", &stream_settings::enabled,
               "Splits each response into messages as it arrives, however long that takes.");
    spec.field("reconnect", &stream_settings::reconnect,
               "Sends a new request when a response ends. If false, the input ends instead.");
    spec.include<scanning::scanner_fields>();
  }
};

struct http_client_input final : polling::fetching_source {
  bool drop_empty_bodies = true;
  stream_settings stream;

  static void describe(plugin::spec<http_client_input>& spec) {
    using self = http_client_input;
    spec.name("http_client")
        .summary(
            "Requests a URL repeatedly, at most 10 times a second or as `rate_limit` allows, and "
            "makes each response a message. Interpolations read the previous message. For a fixed "
            "interval and a cursor that survives restarts, see `poll`.");
    describe_fetching(spec);
    spec.field("drop_empty_bodies", &self::drop_empty_bodies, "Skips empty messages.");
    spec.field("stream", &self::stream, "Settings for a service that streams a long response.");
  }

  void open(const plugin::host& here) override {
    if (!rate_limit) min_interval = std::chrono::milliseconds{100};
    fetching_source::open(here);
    previous_.emplace("", blank_metadata());
    if (stream.enabled) scanner_thread_ = std::make_shared<net::thread_pool>(1);
  }

  // Read little ahead, because the service may have deleted what it has handed over.
  std::size_t window() const override { return stream.enabled ? source::window() : 1; }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    for (;;) {
      auto reading = stream.enabled ? next_in_stream(here) : next_response(here);
      auto messages = co_await reading;
      if (!messages) co_return std::nullopt;
      if (drop_empty_bodies && is_blank(*messages)) continue;
      previous_ = messages->front();
      for (auto& one : *messages) one.meta.rebind(origin);
      co_return messages;
    }
  }

  void stop() override {
    if (cutter_) cutter_->interrupt();
    fetching_source::stop();
  }

  future<void> close(const plugin::host& /*here*/) override {
    if (const auto open = std::exchange(cutter_, nullptr)) co_await open->close();
  }

 private:
  static bool is_blank(const batch& messages) {
    return messages.size() == 1 && !messages[0].error && messages[0].body()->bytes.empty();
  }

  future<std::optional<batch>> next_response(const plugin::host& here) {
    // Pause after an empty response, to avoid polling an idle service in a tight loop.
    if (std::exchange(last_was_empty_, false)) {
      co_await sleep_until(from_now(std::chrono::milliseconds{100}), here);
    }
    auto fetching = fetch(*previous_, here);
    auto answer = co_await fetching;
    if (!answer) co_return std::nullopt;
    reset_backoff(here);
    batch whole;
    whole.push_back(std::move(*answer));
    last_was_empty_ = is_blank(whole);
    co_return whole;
  }

  future<std::optional<batch>> next_in_stream(const plugin::host& here) {
    while (ready_.empty()) {
      if (!cutter_) {
        const bool connected = co_await begin_stream(here);
        if (!connected) co_return std::nullopt;
      }
      auto groups = co_await cutter_->take(*scanner_thread_);
      if (groups && !groups->empty()) {
        reset_backoff(here);
        ready_ = std::move(*groups);
        break;
      }
      co_await close(here);
      if (stopped() || (groups && !stream.reconnect)) co_return std::nullopt;
      if (!stream.reconnect) throw std::runtime_error{groups.error().summary};
      auto waiting = groups ? sleep_until(later(stream_began_, retry_delay()), here)
                            : back_off(std::move(groups.error()), here);
      co_await waiting;
    }
    auto messages = scanning::to_messages(std::move(ready_.front()), *stream_keys_);
    ready_.pop_front();
    for (auto& one : messages) {
      // The XML declaration still names the original charset, so state the real one.
      if (stream_converted_ && one.content_type().empty() &&
          one.body()->bytes.starts_with("<?xml")) {
        one.set_body(make_payload(one.meta, one.body()->bytes, "application/xml; charset=utf-8"));
      }
    }
    co_return messages;
  }

  future<bool> begin_stream(const plugin::host& here) {
    stream_began_ = clock::now();
    auto fetching = fetch(*previous_, here, true);
    const auto answer = co_await fetching;
    if (!answer || stopped()) co_return false;
    stream_keys_ = answer->meta;
    stream_converted_ = declares_other_charset(answer->content_type());
    cutter_ = std::make_shared<polling::stream_scanner>(answer->body(), stream.to_scan_config(),
                                                        here.pipeline.policy->limits, here.loop);
    co_return true;
  }

  std::optional<message> previous_;
  bool last_was_empty_ = false;

  std::shared_ptr<net::thread_pool> scanner_thread_;
  std::shared_ptr<polling::stream_scanner> cutter_;
  std::deque<scanning::record_group> ready_;
  std::optional<eddy::metadata> stream_keys_;
  bool stream_converted_ = false;
  instant stream_began_;
};

}  // namespace

void add_http_client(plugin::registry& registry) { registry.add<http_client_input>(); }

}  // namespace eddy::inputs
