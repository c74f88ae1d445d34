#include "plugins/lib/tap/tap_output.hpp"

#include <algorithm>

#include "core/http/http_response.hpp"
#include "core/http/multipart.hpp"
#include "core/message/backlog_entry.hpp"
#include "core/plugin/output.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"
#include "plugins/lib/callers/unanswered.hpp"
#include "plugins/lib/content/streams.hpp"
#include "plugins/lib/tap/record.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::tap {
namespace {

using namespace std::chrono_literals;

/// What the tap has observed of one delivery, kept until the records are built.
struct tapped {
  std::shared_ptr<const exchange> origin;
  bool parent_recovers = false;
  instant start = clock::now();
  std::vector<observation> seen;
  /// Captures of the streamed request and response bodies. Only a single message can stream.
  std::shared_ptr<capture> upload;
  std::shared_ptr<capture> download;
  /// Whether the caller gets another body than the output's, such as that of an error.
  bool body_replaced = false;
};

capture capture_of(const std::shared_ptr<const payload>& whole) {
  return {whole, whole->bytes.size()};
}

const message& reply_to(std::size_t position, const response& answer) {
  return answer.messages[std::min(position, answer.messages.size() - 1)];
}

struct tap_output final : plugin::output, archive_settings {
  plugin::output_plan main;
  record_settings for_records;
  /// Whether no other output stands between this one and the caller.
  bool outermost = false;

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
    spec.include<record_options>();
  }

  void post_parse(const plugin::parse_state& /*whole*/) { for_records = settings_of(*this); }

  plugin::output_traits traits() const override {
    return {.needs = plugin::body_use::none, .opens_on_demand = true};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&main, &archive}; }

  /// A streamed response is recorded while the caller reads it. If another component may replace or
  /// drop the response, it might never be read, so it must be buffered instead. This detects that
  /// case.
  void resolve(const plugin::graph_node& here, plugin::graph_nodes /*all*/) const override {
    const auto own = here.downstream();
    const auto also_responds = [&](const plugin::graph_node* node) {
      return node->rank > here.rank && callers::sets_response(node) &&
             std::ranges::count(own, node) == 0;
    };
    for (const auto* outer : here.upstream()) {
      const auto* wrapper = outer->as<plugin::output>();
      if (wrapper == nullptr) continue;
      const auto declared = wrapper->traits();
      *may_be_replaced |=
          declared.discards_responses || declared.ignores_outcome ||
          (declared.fans_out && std::ranges::any_of(outer->downstream(), also_responds));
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
    if (outermost && call->origin->preview_response) observe_as_sent(*call, ended);

    if (ended.answer && ended.answer->messages.front().streams() && ended.answer->status != 101) {
      auto& reply = ended.answer->messages.front();
      call->download = std::make_shared<capture>();
      const bool passes_on = call->origin->wants_response();
      stream_end_handler on_end;
      if (passes_on) {
        on_end = [this, call, &here](std::optional<error> failure) {
          return record(call, std::move(failure), here);
        };
      }
      reply.set_body(
          watch(reply.body(), bytes_to_read(max_body), call->download, *call->origin, on_end));
      if (passes_on) co_return ended;
      auto draining = content::discard_body(reply.body());
      if (auto drained = co_await draining; !drained) call->seen.front().failure = drained.error();
    }
    if (!call->origin->wants_response()) ended.answer.reset();
    auto recording = record(call, std::nullopt, here);
    auto recorded = co_await recording;
    if (!recorded) {
      ended.by_message.clear();
      merge(ended, outcome::failed(std::move(recorded.error())));
    }
    co_return ended;
  }

  std::shared_ptr<tapped> observe_request(delivery& job) const {
    auto call = std::make_shared<tapped>(job.origin, job.parent_recovers);
    const auto now = log::time_now();
    for (auto& one : job.messages) {
      auto& seen = call->seen.emplace_back(observation{one, capture_of(one.body())});
      seen.time = now;
      if (!one.streams()) continue;
      call->upload = std::make_shared<capture>();
      one.set_body(watch(one.body(), bytes_to_read(max_body), call->upload, *job.origin));
      seen.request.set_body(call->upload->seen);
      seen.request_body = {};
    }
    return call;
  }

  static void observe_response(tapped& call, const outcome& ended) {
    for (std::size_t i = 0; i < call.seen.size(); ++i) {
      auto& seen = call.seen[i];
      if (!ended.answer) {
        const bool each = ended.by_message.size() == call.seen.size();
        if (!each) seen.failure = ended.failure;
        if (each && ended.by_message[i]) seen.failure = *ended.by_message[i];
        continue;
      }
      const auto& reply = reply_to(i, *ended.answer);
      if (has_unhandled_error(reply)) {
        seen.failure = *reply.error;
        continue;
      }
      seen.status = ended.answer->proxied() ? ended.answer->status : 200;
      seen.response_headers = ended.answer->headers;
      seen.response_part = multipart::part_name(reply);
      seen.response_body =
          reply.streams() ? capture{make_payload(reply.meta, {})} : capture_of(reply.body());
    }
  }

  /// Corrects what `observe_response` saw, for what the request handler will make of it.
  static void observe_as_sent(tapped& call, const outcome& ended) {
    const auto* errored = ended.answer ? unhandled_error(ended.answer->messages) : nullptr;
    for (std::size_t i = 0; i < call.seen.size(); ++i) {
      auto& seen = call.seen[i];
      outcome own{errored != nullptr ? *errored : ended.failure};
      std::shared_ptr<const payload> body;
      if (ended.answer && errored == nullptr) {
        const auto& reply = reply_to(i, *ended.answer);
        own.answer = response{{reply}, ended.answer->status, ended.answer->headers};
        body = reply.body();
      }
      auto sent = call.origin->preview_response(std::move(own));
      seen.status = sent.status;
      seen.response_headers = std::move(sent.headers);
      if (body && sent.body == body) continue;
      call.body_replaced = true;
      seen.response_part.reset();
      seen.response_body = capture_of(sent.body ? sent.body : make_payload(seen.request.meta, {}));
    }
  }

  /// Builds the records and sends them to the archive. `stream_error` is why a streamed response
  /// ended early, if it did.
  future<result<void>> record(std::shared_ptr<tapped> call, std::optional<error> stream_error,
                              const plugin::output_host& here) const {
    auto& first = call->seen.front();
    if (call->upload) first.request_body = snapshot(*call->upload, *call->origin->policy);
    if (call->download && !call->body_replaced) first.response_body = *call->download;
    if (stream_error) first.failure = stream_error;
    const auto elapsed = clock::now() - call->start;
    for (auto& seen : call->seen) seen.elapsed = elapsed;

    const bool no_caller = stream_error || call->origin->caller_gone.fired();
    auto failure = co_await send_records(*call, no_caller, here);
    if (!failure) co_return result<void>{};
    if (call->origin->caller_waits() && (no_caller || call->origin->caller_gone.fired())) {
      co_await send_without_caller(*call, *failure, here);
    }
    if (failure->blames_caller()) {
      failure->kind = fault::refused;
      failure->summary.insert(0, "the archive refused the record: ");
    }
    co_return fail(std::move(*failure));
  }

  future<std::optional<error>> send_records(const tapped& call, bool no_caller,
                                            const plugin::output_host& here) const {
    auto job = delivery_for(call, no_caller);
    job.origin->admitted = true;
    const bool heavy = std::ranges::any_of(call.seen, &observation::heavy);
    job.messages = co_await compute(here.loop, heavy, [&] {
      batch records;
      for (const auto& seen : call.seen)
        records.push_back(record_of(seen, for_records, job.origin));
      return records;
    });
    auto sending = here.children.send(1, std::move(job));
    auto ended = co_await sending;
    co_return std::move(ended.failure);
  }

  /// Retries the archive after a failure that no caller will see, and so no caller will retry.
  future<void> send_without_caller(tapped& call, const error& cause,
                                   const plugin::output_host& here) const {
    if (!cause.permanent()) {
      const auto again = co_await send_records(call, true, here);
      if (!again) co_return;
    }
    // A redaction may be what failed, so only a minimal record may go to the dead letters.
    for (auto& seen : call.seen) seen.reduce_to_minimal();
    co_await send_records(call, true, here);
  }

  /// Copies the capture, because the upload may still grow while another thread builds the record.
  static capture snapshot(capture so_far, const pipeline_policy& policy) {
    auto copy = std::make_shared<payload>(so_far.seen->bytes, so_far.seen->content_type,
                                          so_far.seen->content_encoding);
    copy->memory = policy.memory->bodies.take(copy->bytes.size());
    so_far.seen = std::move(copy);
    return so_far;
  }

  /// Returns the delivery for the records, which may outlive the caller. If the caller can no
  /// longer see a failure, the delivery is retried until it succeeds.
  static delivery delivery_for(const tapped& call, bool no_caller) {
    if (!call.origin->caller_waits())
      return {.origin = call.origin, .parent_recovers = call.parent_recovers};
    const auto origin = callers::detached_exchange_for(*call.origin);
    origin->deadline = from_now(30s);
    if (!no_caller) return {.origin = origin};
    origin->from = sender::background;
    origin->entry = std::make_shared<backlog_entry>(false);
    origin->deadline = never;
    // A full record that fails comes back here, to be replaced by a minimal one.
    if (!call.seen.front().minimal) origin->on_failure.owner = failure_owner::input;
    return {.origin = origin};
  }

  std::shared_ptr<bool> may_be_replaced = std::make_shared<bool>(false);
};

}  // namespace

void record_redaction::describe(config::spec<record_redaction>& spec) {
  spec.include<redaction_settings>();
  spec.field("credentials", &record_redaction::credentials,
             "Masks credentials in bodies. Credentials in headers and URLs are always masked.");
}

void record_options::describe(config::spec<record_options>& spec) {
  spec.field("max_body", &record_options::max_body,
             "A longer body is truncated, in the record only. The default is 256KiB, or less if "
             "escaping would make the record too large for Kafka.")
      .bytes()
      .max(std::size_t{1} << 30U);
  spec.field("redact", &record_options::redact,
             "Further values to [hide](redaction.md) in the record's bodies, headers and URLs.");
}

record_settings settings_of(const record_options& options) {
  record_settings made{options.max_body, options.redact.compile(), options.redact.credentials};
  made.redaction.for_credentials = redaction::action::mask;
  return made;
}

plugin::output_plan wrap(plugin::output_plan main, const archive_settings& settings,
                         std::string path) {
  tap_output made;
  static_cast<archive_settings&>(made) = settings;
  made.main = std::move(main);
  made.outermost = true;
  made.for_records = settings_of(settings);
  return plugin::plan_for<plugin::output>({"tap", "", std::move(path)}, std::move(made));
}

void add_output(plugin::registry& registry) { registry.add<tap_output>(); }

}  // namespace eddy::tap
