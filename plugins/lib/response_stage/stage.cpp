#include "plugins/lib/response_stage/stage.hpp"

#include "core/encoding/content_coding.hpp"
#include "core/http/changed_body.hpp"
#include "core/http/grpc.hpp"
#include "core/message/streamed_body.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/fields/headers.hpp"
#include "plugins/lib/response_stage/compressing.hpp"
#include "plugins/lib/response_stage/head_metadata.hpp"
#include "plugins/lib/response_stage/record_stream.hpp"

namespace eddy::response_stage {
namespace {

/// The caller gets 502 whatever the cause, since the fault is not in its request.
error processing_failure(const error& cause) {
  return {fault::refused, "the response cannot be processed: " + cause.summary};
}

/// Gives a response that the pipeline made itself the head that it would be sent with.
void give_head(response& answer) {
  if (answer.proxied()) return;
  const auto& body = *answer.body();
  answer.status = 200;
  answer.headers.add("Content-Type",
                     body.content_type.empty() ? "application/octet-stream" : body.content_type);
  if (!body.content_encoding.empty()) answer.headers.add("Content-Encoding", body.content_encoding);
}

bool has_body(const response& answer) {
  const auto& body = *answer.body();
  return answer.status != 101 && (body.stream || !body.bytes.empty() || answer.messages.size() > 1);
}

/// Gives a changed gRPC response the original's trailers, which hold the call's status.
void keep_grpc_status(message& changed, const payload& original) {
  const auto& body = *changed.body();
  auto copy = std::make_shared<payload>(body.bytes, body.content_type, body.content_encoding);
  copy->memory = memory_account{changed.meta}.take(body.bytes.size());
  copy->trailers = original.trailers;
  changed.set_body(std::move(copy));
}

struct stage final : plugin::output, settings {
  plugin::output_plan inner;
  /// Whether anything may read the status or the headers as metadata.
  bool shows_head = true;

  plugin::output_traits traits() const override {
    const auto on_demand = [](const auto& step) {
      return step.prototype->traits().opens_on_demand;
    };
    return {.needs = plugin::body_use::none,
            .opens_on_demand = std::ranges::all_of(processors.plans, on_demand)};
  }

  std::vector<const plugin::output_plan*> children() const override { return {&inner}; }
  const plugin::processor_list* response_processors() const override { return &processors; }

  std::optional<error> refusal(const batch* messages) const override {
    return plugin::refusal(inner, messages);
  }

  void open(const plugin::output_host& here) override {
    processors.open(here);
    shows_head = !when.empty() || std::ranges::any_of(processors.plans, [&](const auto& step) {
      return !step.prototype->traits().body_only ||
             here.pipeline.kept_outputs.contains(step.id.label);
    });
  }

  future<outcome> write(delivery job, const plugin::output_host& here) override {
    const auto origin = job.origin;
    if (!processors.plans.empty()) origin->processes_response = true;
    auto sending = here.children.send(0, std::move(job));
    auto ended = co_await sending;
    if (!ended.answer || unhandled_error(ended.answer->messages) != nullptr) co_return ended;
    if (!origin->wants_response() && !origin->tapped) co_return ended;

    const auto changed = co_await change(*ended.answer, origin, here.loop);
    if (changed) co_return ended;
    if (origin->wants_response()) co_return outcome::failed(processing_failure(changed.error()));
    // Only an archive wanted the response, and the message itself was delivered.
    here.log(log::level::error, processing_failure(changed.error()).summary, origin.get());
    ended.answer.reset();
    co_return ended;
  }

  future<result<void>> change(response& answer, const std::shared_ptr<const exchange>& origin,
                              scheduler& loop) const {
    give_head(answer);
    if (!processors.plans.empty()) {
      if (auto processed = co_await process(answer, origin, loop); !processed) co_return processed;
    }
    if (auto edited = edit_headers(answer, origin); !edited) co_return edited;
    if (compress) co_await response_stage::compress(answer, *origin, loop);
    co_return result<void>{};
  }

  result<bool> is_chosen(const batch& messages) const {
    const auto verdict = when.query(messages, 0);
    if (!verdict) return fail(fault::processing, "when: " + verdict.error().summary);
    if (!verdict->is_bool()) return fail(fault::processing, "when: expected true or false");
    return verdict->as_bool();
  }

  /// Runs the processors, unless a `when` that reads the body is false.
  future<result<batch>> run(delivery job, scheduler& loop) const {
    if (when.reads_body()) {
      const auto chosen =
          co_await compute(loop, heavy(job.messages), [&] { return is_chosen(job.messages); });
      if (!chosen) co_return fail(chosen.error());
      if (!*chosen) co_return std::move(job.messages);
    }
    if (auto done = co_await processors.process(job); !done)
      co_return fail(std::move(done.error()));
    job.flatten();
    // Even `error_handling.strategy: none` must not let an unprocessed response through.
    for (const auto& one : job.messages) {
      if (one.error) co_return fail(*one.error);
    }
    co_return std::move(job.messages);
  }

  future<result<void>> process(response& answer, const std::shared_ptr<const exchange>& origin,
                               scheduler& loop) const {
    if (answer.status == 206) co_return fail(fault::refused, "it is only a part of a body");
    if (answer.headers.find("Accept-Ranges")) answer.headers.remove("Accept-Ranges");
    auto keys = shows_head ? metadata_of(answer, origin) : pipeline_keys_of(answer, origin);
    const bool has_content = has_body(answer);
    if (!has_content && !answer.omitted_length) co_return result<void>{};
    if (!when.empty() && !when.reads_body()) {
      const auto chosen = is_chosen({message{answer.body(), keys}});
      if (!chosen) co_return fail(chosen.error());
      if (!*chosen) co_return result<void>{};
    }
    if (!has_content) {
      // The answer to HEAD must not describe the body that a GET would never get.
      answer.omitted_length.reset();
      forget_original_body(answer.headers);
      co_return result<void>{};
    }
    const auto format = record_format_of(answer.headers.find("Content-Type").value_or(""));
    if (format && answer.messages.size() == 1) {
      co_return process_records(answer, *format, *origin, std::move(keys), loop);
    }
    co_return co_await process_whole(answer, origin, keys, loop);
  }

  result<void> process_records(response& answer, record_format format, const exchange& origin,
                               metadata keys, scheduler& loop) const {
    auto plain = decoding(answer.body());
    if (!plain) return fail(std::move(plain.error()));
    auto type = (*plain)->content_type;
    // The stream's exchange keeps the pipeline running, and this stage with it.
    const auto each = [this, &loop](delivery job) { return run(std::move(job), loop); };
    answer.messages.front().set_body(
        streamed_body(std::make_shared<record_stream>(std::move(*plain), format, origin,
                                                      std::move(keys), each, loop),
                      std::move(type)));
    forget_original_body(answer.headers);
    return {};
  }

  future<result<void>> process_whole(response& answer,
                                     const std::shared_ptr<const exchange>& origin,
                                     const metadata& keys, scheduler& loop) const {
    delivery job{origin};
    for (const auto& one : answer.messages) {
      auto collecting = collect_answer(one.body(), *origin, loop, origin->deadline.load());
      auto whole = co_await collecting;
      if (!whole) co_return fail(std::move(whole.error()));
      auto& copy = job.messages.emplace_back(one);
      copy.set_body(std::move(*whole));
      copy.meta = keys;
      copy.from_service = true;
    }
    const auto original = job.messages.front().body();
    const bool is_grpc = grpc::is_content_type(original->content_type);
    if (is_grpc && original->bytes.empty()) {
      // The call ended without a message, and a processor's failure would hide its status.
      answer.messages.front().set_body(original);
      co_return result<void>{};
    }
    auto running = run(std::move(job), loop);
    auto results = co_await running;
    if (!results) co_return fail(std::move(results.error()));
    if (results->empty()) results->emplace_back(std::string{}, keys);

    const auto body =
        co_await compute(loop, heavy(*results), [&] { return results->front().body(); });
    if (body != original) {
      forget_original_body(answer.headers);
      describe_changed_body(*body, answer.headers);
      if (is_grpc) keep_grpc_status(results->front(), *original);
    }
    if (auto applied = apply_changes(keys, results->front().meta, answer); !applied)
      co_return applied;
    // The input's `sync_response` reads the keys that the pipeline left on the message.
    for (auto& one : *results) one.meta = answer.messages.front().meta;
    answer.messages = std::move(*results);
    co_return result<void>{};
  }

  result<void> edit_headers(response& answer, const std::shared_ptr<const exchange>& origin) const {
    const auto varies = [](const auto& entry) { return !entry.second.constant(); };
    batch head;
    if (std::ranges::any_of(headers.set, varies) || std::ranges::any_of(headers.add, varies)) {
      head.emplace_back(std::string{}, metadata_of(answer, origin));
    }
    for (const auto& name : headers.remove) answer.headers.remove(name);
    for (const auto* edits : {&headers.set, &headers.add}) {
      for (const auto& [name, pattern] : *edits) {
        const auto text =
            pattern.constant() ? std::string{*pattern.constant()} : pattern.evaluate(head, 0);
        if (!text) return fail(fault::processing, "headers: " + text.error().summary);
        edits == &headers.set ? answer.headers.set(name, *text) : answer.headers.add(name, *text);
      }
    }
    return {};
  }
};

}  // namespace

void header_edits::describe(config::spec<header_edits>& spec) {
  using self = header_edits;
  spec.field("remove", &self::remove, "The names of headers to remove.");
  spec.field("set", &self::set, "Headers that replace any of the same name.");
  spec.field("add", &self::add, "Headers to add beside any of the same name.");
  spec.require("remove", "write one header's name an item",
               [](const self& s) { return std::ranges::all_of(s.remove, is_token); });
  spec.check("set", [](const self& s) { return fields::check_header_names(s.set); });
  spec.check("add", [](const self& s) { return fields::check_header_names(s.add); });
  spec.require(
      "", "these cannot read the body; set such a header in a mapping, with meta",
      [](const self& s) { return !fields::reads_body(s.set) && !fields::reads_body(s.add); });
}

void settings::describe(config::spec<settings>& spec) {
  using self = settings;
  spec.field("processors", &self::processors,
             "Run on the response's body. Its status and headers are the metadata. If one fails, "
             "the caller gets 502.");
  spec.field("when", &self::when, "A check. If it is false, the processors do not run.");
  spec.field("headers", &self::headers, "Changes to the headers, made after the processors.");
  spec.field("compress", &self::compress, "Compresses text with zstd, br or gzip.");
  spec.require("processors", "the result is the response, so none of them may set another",
               [](const self& s) { return !plugin::any_responds(s.processors.plans); });
}

plugin::output_plan wrap(plugin::output_plan inner, settings chosen, std::string path) {
  stage made;
  static_cast<settings&>(made) = std::move(chosen);
  made.inner = std::move(inner);
  return plugin::plan_for<plugin::output>({"response", "", std::move(path)}, std::move(made));
}

bool read_beside_output(const config::node& entry, plugin::output_plan& plan,
                        const config::context& ctx) {
  settings chosen;
  if (!config::read_entry(entry, chosen, ctx)) return false;
  if (!plugin::responds(plan)) {
    ctx.child(entry.key).warning(entry, "this output sets no response, so there is none to change");
  }
  plan = wrap(std::move(plan), std::move(chosen), ctx.child(entry.key).path());
  return true;
}

}  // namespace eddy::response_stage
