#include <fmt/format.h>

#include "core/crypto/hashing.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/registry.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/fields/config_value.hpp"
#include "plugins/lib/polling/checkpoint.hpp"
#include "plugins/lib/polling/fetching_source.hpp"
#include "plugins/lib/polling/page_reader.hpp"

namespace eddy::inputs {
namespace {

using namespace std::chrono_literals;

/// After a stop, unacknowledged records are revoked once none has been acknowledged for
/// `stop_idle_timeout`, and at the latest after `stop_timeout`, which is within the default
/// `shutdown_timeout`. Their page is fetched again at the next start.
constexpr duration stop_idle_timeout = 2s;
constexpr duration stop_timeout = 10s;

/// A cursor that is the server's clock never stops advancing. After this many empty pages in a row,
/// requests back off.
constexpr unsigned empty_pages_before_backoff = 16;

struct poll_input final : polling::fetching_source, polling::page_reader {
  duration interval = 1min;
  config::node initial_cursor;

  static void describe(plugin::spec<poll_input>& spec) {
    using self = poll_input;
    spec.name("poll").summary(
        "Fetches changes from a service at an interval, page by page, and stores its cursor. See "
        "[polling](polling.md).");
    spec.field("interval", &self::interval,
               "The time from the start of one round of pages to the start of the next.")
        .min(duration{1ms});
    spec.include<polling::page_reader>();
    spec.field("initial_cursor", &self::initial_cursor,
               "The value of `@cursor` until a cursor is stored. The default is null, which "
               "interpolates as an empty string.");
    describe_fetching(spec);
    spec.warn("cursor",
              "no request reads it; add ${! @cursor } to the url, a header or the payload",
              [](const self& s) { return !s.cursor || s.interpolates(); });
  }

  std::vector<std::string_view> metadata_keys() const override { return {"cursor"}; }

  void post_parse(const plugin::parse_state& config) {
    std::string request;
    for (const auto* field : {"url", "payload"}) {
      const auto* written = config.reading_tree->find(field);
      request.append(written != nullptr ? written->text : "").push_back('\0');
    }
    const crypto::fingerprint digest{request};
    const std::span leading{crypto::octets(digest.bytes()), 8};
    request_name_ = fmt::format("url.{:02x}", fmt::join(leading, ""));
  }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    for (const auto* earlier : std::span{found.nodes}.first(here.rank)) {
      const auto* other = earlier->as<poll_input>();
      if (other == nullptr || other == this || !cursor || !other->cursor) continue;
      if (other->checkpoint_name(*earlier->id) == checkpoint_name(*here.id)) {
        found.error(here, "it would share its cursor with " + earlier->id->path +
                              ", which has the same url; give each a label");
      }
    }
  }

  void open(const plugin::host& here) override {
    retry_period = std::min(retry_delay(), interval);
    max_retry_backoff = std::min(max_retry_backoff, std::max<duration>(interval, 30s));
    checkpoint_.emplace(here, checkpoint_name(here.self));
    revocation_ = std::make_shared<std::atomic<bool>>(false);
    revoke_timer_ = std::make_shared<net::timer>(here.loop, [this] { *revocation_ = true; });
    empty_backoff_.emplace(10ms, interval);
    fetching_source::open(here);
  }

  // Fetch a page only once the previous page is acknowledged, unless batching needs more records.
  std::size_t window() const override { return unread_.empty() ? 1 : source::window(); }

  future<std::optional<batch>> read(std::shared_ptr<exchange> origin,
                                    const plugin::host& here) override {
    if (!std::exchange(started_, true)) {
      if (cursor) reached_ = co_await checkpoint_->load();
      position_ = reached_.is_null() ? fields::to_value(initial_cursor) : reached_;
    }
    while (unread_.empty() && !stopped()) co_await next_page(here);
    if (unread_.empty() || *revocation_) co_return std::nullopt;

    origin->revocation = revocation_;
    origin->receipt = page_number_;
    batch one{message{"", *page_keys_}};
    one.front().meta.rebind(std::move(origin));
    one.front().set_json(unread_.front());
    one.front().from_service = true;
    unread_ = unread_.subspan(1);
    if (unread_.empty()) records_ = {};
    co_return one;
  }

  future<void> acknowledge(delivery job, outcome ended, const plugin::host& /*here*/) override {
    if (ended.failure && ended.failure->state != disposal::set_aside) co_return;
    if (stopped()) postpone_revocation();
    checkpoint_->settle(job.origin->receipt);
    co_await checkpoint_->save();
  }

  void stop() override {
    revoke_deadline_ = std::min(revoke_deadline_, from_now(stop_timeout));
    postpone_revocation();
    fetching_source::stop();
  }

  future<void> close(const plugin::host& /*here*/) override { return checkpoint_->save(); }

 private:
  const std::string& checkpoint_name(const plugin::identity& self) const {
    return self.label.empty() ? request_name_ : self.label;
  }

  void postpone_revocation() {
    revoke_timer_->set(std::min(from_now(stop_idle_timeout), revoke_deadline_));
  }

  bool interpolates() const {
    const auto varies = [](const auto& header) { return !header.second.constant(); };
    return !url.constant() || (payload && !payload->constant()) ||
           std::ranges::any_of(headers, varies) || !metadata.empty();
  }

  future<void> next_page(const plugin::host& here) {
    co_await sleep_until(due_, here);
    if (clock::now() >= next_round_) next_round_ = from_now(interval);
    message subject{"", blank_metadata()};
    if (!position_.is_null()) subject.meta.set("cursor", position_);
    auto fetching = fetch(std::move(subject), here);
    auto answer = co_await fetching;
    if (!answer) co_return;
    auto found = co_await compute(here.loop, true, [&] { return read_page(*answer, position_); });
    if (!found) {
      auto waiting = back_off(std::move(found.error()), here);
      co_await waiting;
      co_return;
    }
    reset_backoff(here);

    const bool advances = !found->next_cursor.is_null();
    if (advances) position_ = reached_ = std::move(found->next_cursor);
    records_ = std::move(found->records);
    unread_ = records_.items();
    page_keys_ = std::move(answer->meta);
    page_number_ = checkpoint_->add_page(unread_.size(), reached_);
    plan_next_page(advances);
    co_await checkpoint_->save();
  }

  void plan_next_page(bool advances) {
    if (!advances || !unread_.empty()) {
      empty_pages_ = 0;
      empty_backoff_->reset();
    } else if (empty_pages_ < empty_pages_before_backoff) {
      ++empty_pages_;
    }
    if (!advances) {
      due_ = next_round_;
    } else {
      due_ =
          from_now(empty_pages_ < empty_pages_before_backoff ? duration{} : empty_backoff_->next());
    }
  }

  /// The checkpoint name of an unlabelled input. It is a hash, because the URL may hold a secret.
  std::string request_name_;

  bool started_ = false;
  std::optional<polling::checkpoint> checkpoint_;
  /// The latest cursor from the service, or null if there has been none.
  value reached_;
  /// The cursor for the next request: `reached_`, or else the initial cursor.
  value position_;

  value records_;
  std::span<const value> unread_;
  std::optional<eddy::metadata> page_keys_;
  std::uint64_t page_number_ = 0;

  instant due_;
  instant next_round_;
  unsigned empty_pages_ = 0;
  std::optional<backoff> empty_backoff_;

  std::shared_ptr<std::atomic<bool>> revocation_;
  std::shared_ptr<net::timer> revoke_timer_;
  instant revoke_deadline_ = never;
};

}  // namespace

void add_poll(plugin::registry& registry) { registry.add<poll_input>(); }

}  // namespace eddy::inputs
