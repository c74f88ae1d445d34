#include <algorithm>

#include "core/http/multipart.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/fields/redaction.hpp"
#include "plugins/lib/tap/record.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::outputs {
namespace {

using namespace std::chrono_literals;

/// One delivery, from when it reaches the tap until its records are made.
struct tapped {
  std::shared_ptr<const exchange> origin;
  bool persistent = false;
  instant start = clock::now();
  std::vector<tap::observation> seen;
  /// Of the bodies that stream, which are those of a single message.
  std::shared_ptr<tap::capture> upload;
  std::shared_ptr<tap::capture> download;
};

tap::capture capture_of(const message& whole) { return {whole.body(), whole.body()->bytes.size()}; }

struct record_redaction : fields::redaction_settings {
  bool credentials = true;

  static void describe(config::spec<record_redaction>& spec) {
    spec.include<redaction_settings>();
    spec.field("credentials", &record_redaction::credentials,
               "Masks credentials in bodies. Those in headers and URLs are always masked.");
  }
};

struct tap_output final : plugin::output {
  plugin::output_plan main;
  plugin::output_plan archive;
  std::optional<std::size_t> max_body;
  record_redaction redact;
  tap::record_settings for_records;

  static void describe(plugin::spec<tap_output>& spec) {
    spec.name("tap").summary(
        "Delivers to `output`, and then writes one [record](archiving.md#the-record) of the "
        "exchange to `archive`, whatever the outcome. The caller's response ends only after the "
        "archive has acknowledged.");
    spec.field("output", &tap_output::main, "Where the message goes.").required();
    spec.field("archive", &tap_output::archive,
               "Where the record goes. While it is known to be down or full, callers get 503 and "
               "`output` is not called.")
        .required();
    spec.field("max_body", &tap_output::max_body,
               "A longer body is cut, in the record only. Unset, it is 256KiB, and less where "
               "escapes would make the record too large for Kafka.")
        .bytes()
        .max(std::size_t{1} << 30U);
    spec.field("redact", &tap_output::redact,
               "More to [hide](redaction.md) in the record's bodies, headers and URLs.");
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    for_records = {max_body, redact.compile(), redact.credentials};
    for_records.redaction.for_credentials = redaction::action::mask;
  }

  plugin::output_traits traits() const override { return {.needs = plugin::body_use::none}; }

  std::vector<const plugin::output_plan*> children() const override { return {&main, &archive}; }

  /// A response that streams is recorded as its reader takes it. One that something else may
  /// replace or drop would have no reader, and nobody would wait for its record.
  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    const auto own = here.downstream();
    const auto is_rival = [&](const plugin::graph_node* node) {
      return node->rank > here.rank && callers::sets_response(node) &&
             std::ranges::count(own, node) == 0;
    };
    for (const auto* outer : here.upstream()) {
      const auto* wrapper = outer->as<plugin::output>();
      if (wrapper == nullptr) continue;
      const auto declared = wrapper->traits();
      *may_be_replaced |= declared.discards_responses || declared.ignores_outcome ||
                          (declared.fans_out && std::ranges::any_of(outer->downstream(), is_rival));
    }
  }

  std::optional<error> refusal(const batch* messages) const override {
    auto cause = plugin::refusal(archive, nullptr);
    return cause ? cause : plugin::refusal(main, messages);
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    if (job.origin->caller_waits()) {
      if (auto cause = plugin::refusal(archive, nullptr))
        co_return outcome::failed(std::move(*cause));
    }
    job.origin->tapped = true;
    const auto call = observe_request(job);
    auto sending = here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (*may_be_replaced && ended.answer && call->origin->wants_response()) {
      auto ready =
          co_await plugin::prepare(ended.answer->messages, plugin::body_use::whole, here.loop);
      if (!ready) ended = outcome::failed({fault::delivery, "response: " + ready.error().summary});
    }
    observe_response(*call, ended);

    if (ended.answer && ended.answer->messages.front().streams() && ended.answer->status != 101) {
      auto& reply = ended.answer->messages.front();
      call->download = std::make_shared<tap::capture>();
      const bool passes_on = call->origin->wants_response();
      tap::stream_ending on_end;
      if (passes_on) {
        on_end = [this, call, &here](std::optional<error> failure) {
          return record(call, std::move(failure), here);
        };
      }
      reply.set_body(tap::watch(reply.body(), tap::bytes_to_read(max_body), call->download,
                                *call->origin->policy, on_end));
      if (passes_on) co_return ended;
      auto draining = content::drain(reply.body());
      if (auto drained = co_await draining; !drained) call->seen.front().failure = drained.error();
    }
    if (!call->origin->wants_response()) ended.answer.reset();
    auto recording = record(call, std::nullopt, here);
    auto recorded = co_await recording;
    if (!recorded) merge(ended, outcome::failed(std::move(recorded.error())));
    co_return ended;
  }

  std::shared_ptr<tapped> observe_request(delivery& job) const {
    auto call = std::make_shared<tapped>(job.origin, job.persistent);
    const auto now = log::time_now();
    for (auto& one : job.messages) {
      auto& seen = call->seen.emplace_back(tap::observation{one, capture_of(one)});
      seen.time = now;
      if (!one.streams()) continue;
      call->upload = std::make_shared<tap::capture>();
      one.set_body(
          tap::watch(one.body(), tap::bytes_to_read(max_body), call->upload, *job.origin->policy));
      seen.request.set_body(call->upload->seen);
      seen.request_body = {};
    }
    return call;
  }

  static void observe_response(tapped& call, const outcome& ended) {
    for (std::size_t i = 0; i < call.seen.size(); ++i) {
      auto& seen = call.seen[i];
      if (!ended.answer) {
        seen.failure = ended.failure;
        continue;
      }
      const auto& replies = ended.answer->messages;
      const auto& reply = replies[std::min(i, replies.size() - 1)];
      if (has_unhandled_error(reply)) {
        seen.failure = *reply.error;
        continue;
      }
      seen.status = ended.answer->proxied() ? ended.answer->status : 200;
      seen.response_headers = ended.answer->headers;
      seen.response_part = multipart::part_name(reply);
      seen.response_body =
          reply.streams() ? tap::capture{make_payload(reply.meta.policy(), {})} : capture_of(reply);
    }
  }

  /// `broken_off` is why a response that streamed did not reach its end.
  future<result<void>> record(std::shared_ptr<tapped> call, std::optional<error> broken_off,
                              const plugin::output_host& here) const {
    auto& first = call->seen.front();
    if (call->upload) first.request_body = snapshot(*call->upload, *call->origin->policy);
    if (call->download) first.response_body = *call->download;
    if (broken_off) first.failure = broken_off;
    const auto elapsed = clock::now() - call->start;
    for (auto& seen : call->seen) seen.elapsed = elapsed;

    const bool unheard = broken_off || call->origin->caller_gone.fired();
    auto failure = co_await send_records(*call, unheard, here);
    if (!failure) co_return result<void>{};
    if (call->origin->caller_waits() && (unheard || call->origin->caller_gone.fired())) {
      co_await send_without_caller(*call, *failure, here);
    }
    if (failure->blames_caller()) {
      failure->kind = fault::refused;
      failure->summary.insert(0, "the archive refused the record: ");
    }
    co_return fail(std::move(*failure));
  }

  future<std::optional<error>> send_records(const tapped& call, bool unheard,
                                            const plugin::output_host& here) const {
    auto job = delivery_for(call, unheard);
    job.origin->admitted = true;
    const bool heavy = std::ranges::any_of(call.seen, &tap::observation::heavy);
    job.messages = co_await compute(here.loop, heavy, [&] {
      batch records;
      for (const auto& seen : call.seen)
        records.push_back(tap::record_of(seen, for_records, job.origin));
      return records;
    });
    auto sending = here.children.send(1, std::move(job));
    auto ended = co_await sending;
    co_return std::move(ended.failure);
  }

  /// After a failure that no caller hears of, so that nobody would send the exchange again.
  future<void> send_without_caller(tapped& call, const error& cause,
                                   const plugin::output_host& here) const {
    if (!cause.permanent()) {
      const auto again = co_await send_records(call, true, here);
      if (!again) co_return;
    }
    // It may be a redaction that failed, so only an outline of the exchange may be a dead letter.
    for (auto& seen : call.seen) seen.keep_outline();
    co_await send_records(call, true, here);
  }

  /// An upload may still be arriving, while its record is made on another thread.
  static tap::capture snapshot(tap::capture so_far, const pipeline_policy& policy) {
    auto copy = std::make_shared<payload>(so_far.seen->bytes, so_far.seen->content_type,
                                          so_far.seen->content_encoding);
    copy->memory = policy.memory->bodies.take(copy->bytes.size());
    so_far.seen = std::move(copy);
    return so_far;
  }

  /// The record outlasts its caller. Once that cannot hear of a failure, it is retried until it
  /// succeeds.
  static delivery delivery_for(const tapped& call, bool unheard) {
    if (!call.origin->caller_waits()) return {.origin = call.origin, .persistent = call.persistent};
    const auto origin = callers::detached_exchange_for(*call.origin);
    origin->deadline = from_now(30s);
    if (!unheard) return {.origin = origin};
    origin->from = sender::input;
    origin->deadline = never;
    origin->keeps_failures = !call.seen.front().outline;
    return {.origin = origin, .persistent = true};
  }

  std::shared_ptr<bool> may_be_replaced = std::make_shared<bool>(false);
};

}  // namespace

void add_tap(plugin::registry& registry) { registry.add<tap_output>(); }

}  // namespace eddy::outputs
