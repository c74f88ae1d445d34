// The half of `response_contract` that runs for each request.

#include <ranges>

#include "core/message/exchange_state.hpp"
#include "core/message/file_stream.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/fields/headers.hpp"
#include "plugins/lib/responses/contract.hpp"
#include "plugins/lib/responses/conversion.hpp"
#include "plugins/lib/responses/disposition.hpp"
#include "plugins/lib/responses/producers.hpp"
#include "plugins/lib/responses/status_code.hpp"

namespace eddy::responses {
namespace {

value status_document(const delivery& job, const plugin::host& here) {
  return value::object{{"status", "success"},
                       {"run_id", job.origin->id.text()},
                       {"pipeline_id", here.pipeline.name}};
}

/// Returns `status_document` as JSON text, with its keys in reading order rather than sorted.
std::string status_text(const delivery& job, const plugin::host& here) {
  return R"({"status":"success","run_id":")" + job.origin->id.text() + R"(","pipeline_id":)" +
         json::write(here.pipeline.name) + "}";
}

body_format format_of(response_type type) {
  if (type == response_type::xml) return body_format::xml;
  return type == response_type::text ? body_format::text : body_format::json;
}

bool any_output_is_heavy(const delivery& job, const std::set<std::string>& labels) {
  return std::ranges::any_of(labels,
                             [&](const auto& label) { return heavy(output_of(label, job)); });
}

}  // namespace

result<unsigned> response_contract::status_for(const batch& messages) const {
  if (!status) return 200;
  const auto text = status->evaluate(messages, 0);
  if (!text) return fail(text.error());
  const auto number = parse_status_code(*text);
  if (number < lowest_status) {
    return fail(fault::processing, "the response's status is not a number from 200 to 599");
  }
  return static_cast<unsigned>(std::min(*number, highest_status));
}

result<std::optional<artifact>> response_contract::select_artifact(const delivery& job) const {
  if (!returns_artifact()) return std::nullopt;
  const auto name = filename.evaluate(job.messages, 0);
  if (!name) return fail(name.error());
  auto published = job.origin->state().artifacts.all();
  for (auto& one : published | std::views::reverse) {
    if (graph_->publishers.contains(one.producer) && (name->empty() || one.name == *name)) {
      return std::move(one);
    }
  }
  if (source == response_source::last_artifact) {
    return fail(fault::processing, "No last artifact is available for HTTP Response");
  }
  if (type != response_type::file) return std::nullopt;
  return fail(fault::processing,
              "HTTP Response file mode requires a published upstream or last artifact");
}

future<result<response_contract::body>> response_contract::body_from(
    const artifact& file, const delivery& job, const plugin::host& here) const {
  const bool unchanged = type == response_type::file || type == response_type::text;
  auto sent_as = type == response_type::text ? text_type(file.content_type) : file.content_type;
  auto streamed = make_file_payload(here.loop, file.file, file.size, std::move(sent_as));
  if (unchanged && job.origin->caller_waits()) co_return streamed;

  auto collecting = collect(std::move(streamed), *job.origin);
  auto whole = co_await collecting;
  if (!whole || unchanged) co_return whole;
  const batch read{message{std::move(*whole), job.messages.front().meta}};
  co_return co_await compute(here.loop, heavy(read),
                             [&] { return convert(read, format_of(type)); });
}

result<response_contract::body> response_contract::body_without_artifact(
    const delivery& job, const plugin::host& here) const {
  const auto& policy = *job.origin->policy;
  const auto format = format_of(type);
  if (type == response_type::none) return make_payload(policy, {});
  if (converts(response_source::body_template)) {
    auto text = pattern.render(template_syntax(), job.messages);
    if (!text) return fail(std::move(text.error()));
    return make_payload(policy, std::move(*text), default_content_type(format));
  }
  if (converts_messages()) {
    if (graph_->outputs.empty()) return convert(job.messages, format);
    const auto kept = output_of(producer, job);
    if (kept.empty()) return make_payload(policy, {}, default_content_type(format));
    return convert(kept, format);
  }
  if (converts(response_source::node_output)) {
    value::object outputs;
    for (const auto& label : graph_->outputs) {
      const auto kept = output_of(label, job);
      if (kept.empty()) continue;
      auto data = data_of(kept);
      if (!data) return fail(std::move(data.error()));
      outputs.emplace_back(label, std::move(*data));
    }
    return convert(value{std::move(outputs)}, format, policy);
  }
  if (type == response_type::xml) return convert(status_document(job, here), format, policy);
  return make_payload(policy, status_text(job, here), default_content_type(format));
}

future<result<response>> response_contract::build(const delivery& job,
                                                  const plugin::host& here) const {
  const auto& messages = job.messages;
  if (const auto* errored = unhandled_error(messages)) co_return fail(as_permanent(*errored));

  response built;
  std::optional<artifact> file;
  const auto fill_in = [&]() -> result<void> {
    const auto code = status_for(messages);
    if (!code) return fail(code.error());
    built.status = *code;
    auto selected = select_artifact(job);
    if (!selected) return fail(std::move(selected.error()));
    file = std::move(*selected);
    if (type == response_type::file) {
      const auto name = attachment_filename.evaluate(messages, 0);
      if (!name) return fail(name.error());
      built.headers.add("Content-Disposition", attachment_disposition(*name, file->name));
    }
    if (type != response_type::none) built.headers.add("X-Content-Type-Options", "nosniff");
    fields::set_headers(headers, messages, built.headers);
    return {};
  };
  const bool reads_heavy_body = needs() != plugin::body_use::none && heavy(messages);
  auto filled = co_await compute(here.loop, reads_heavy_body, fill_in);
  if (!filled) co_return fail(std::move(filled.error()));

  const bool uses_messages = converts_messages() && !file && graph_->outputs.empty();
  result<body> made;
  if (file) {
    auto reading = body_from(*file, job, here);
    made = co_await reading;
  } else if (uses_messages) {
    // The messages are buffered only now, when it is known that no artifact will be sent instead.
    delivery read{job.origin, messages};
    auto ready = co_await plugin::prepare(read.messages, plugin::body_use::parts, here.loop);
    if (!ready) co_return fail(std::move(ready.error()));
    made = co_await compute(here.loop, heavy(read.messages),
                            [&] { return body_without_artifact(read, here); });
  } else {
    const bool large = reads_heavy_body || any_output_is_heavy(job, graph_->outputs);
    made = co_await compute(here.loop, large, [&] { return body_without_artifact(job, here); });
  }
  if (!made) co_return fail(std::move(made.error()));

  const auto& sent_as = content_type.empty() ? (*made)->content_type : content_type;
  if (type != response_type::none && !built.headers.find("Content-Type")) {
    built.headers.add("Content-Type", sent_as);
  }
  if (!file) fields::correct_charset(built.headers, **made);
  if ((*made)->stream) built.omitted_length = (*made)->stream->length();
  if (graph_->after_split && !uses_messages) {
    auto actual = *made;
    if (actual->stream) made = make_payload(*job.origin, {});
    job.origin->state().response_bodies.add(*made, std::move(actual));
  }
  built.messages.emplace_back(std::move(*made), messages.front().meta);
  co_return built;
}

}  // namespace eddy::responses
