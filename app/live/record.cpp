#include "app/live/record.hpp"

#include <algorithm>

#include "app/live/failure_origin.hpp"
#include "app/live/masking.hpp"
#include "app/testing/difference.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/utf8.hpp"
#include "plugins/lib/tap/record.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_shown_body = std::size_t{16} << 10U;
constexpr std::size_t max_shown_value = 1024;
constexpr std::size_t max_changes_of_step = 100;
constexpr std::size_t max_changes_of_record = 1000;

double in_milliseconds(duration span) {
  return static_cast<double>(std::chrono::round<std::chrono::microseconds>(span).count()) / 1000;
}

std::string time_text(std::chrono::system_clock::time_point moment) {
  using namespace std::chrono;
  const auto elapsed = floor<milliseconds>(moment.time_since_epoch());
  const auto whole = floor<seconds>(elapsed);
  return to_text(
      timestamp{whole.count(), static_cast<std::uint32_t>(nanoseconds{elapsed - whole}.count())});
}

/// Returns at most `bytes` of `text`, without a partial character.
std::string_view front_of(std::string_view text, std::size_t bytes) {
  if (text.size() <= bytes) return text;
  while (bytes != 0 && !utf8::starts_character(text[bytes])) --bytes;
  return text.substr(0, bytes);
}

value shortened(value content) {
  if (content.weight() <= max_shown_value) return content;
  const auto text = to_text(content);
  if (text.size() <= max_shown_value) return content;
  return concatenate({front_of(text, max_shown_value), "..."});
}

/// Cuts the `body` of a record's request or response to the feed's limit.
void cut_body(value& side) {
  const auto body = *side.find("body");
  const auto limit =
      side.find("body_encoding") != nullptr ? max_shown_body / 3 * 4 : max_shown_body;
  if (body.text().size() <= limit) return;
  side.set("body", front_of(body.text(), limit));
  side.set("body_truncated", true);
}

/// Masks the body of a request or response, and the headers that do not describe it.
void conceal(value& side) {
  if (!side.find("body")->text().empty()) side.set("body", redaction::mask_text);
  side.erase("body_encoding");
  value::object headers;
  for (const auto& one : side.find("headers")->members()) {
    const bool describes = equal_ignoring_case(one.key(), "Content-Type");
    headers.emplace_back(one.name(), describes ? one.content : value{redaction::mask_text});
  }
  side.set("headers", std::move(headers));
}

/// A body that was not read, or that streamed, has the size that its head declares.
observe::body_snapshot with_declared_size(observe::body_snapshot body, const header_block& head) {
  if (!body.kept && body.size == 0) {
    body.size = number_from<std::size_t>(head.find("Content-Length").value_or("")).value_or(0);
  }
  return body;
}

/// A response's headers say how its body is to be read, whatever its payload says.
observe::body_snapshot body_as_sent(const observe::response_snapshot& response) {
  auto body = response.body;
  if (!body.kept) return body;
  const auto described = std::make_shared<payload>();
  described->bytes = body.kept->bytes;
  described->content_type = response.headers.find("Content-Type").value_or(body.kept->content_type);
  described->content_encoding = response.headers.find("Content-Encoding").value_or("");
  body.kept = described;
  return body;
}

class live_record_builder {
 public:
  explicit live_record_builder(const observe::recording& source)
      : source_{source}, input_{source.steps.front()}, masker_{source} {}

  value build() {
    auto record = archive_record();
    value::array steps;
    for (std::size_t i = 1; i < source_.steps.size(); ++i) steps.push_back(step_at(i));
    const auto& request = source_.request;
    record.set("trace_id", source_.trace.valid() ? value{source_.trace.trace_id()} : value{});
    record.set("pipeline", source_.pipeline->name);
    record.set("route", value::object{{"path", input_.node.path}, {"label", input_.node.label}});
    record.set("method", request ? value{request->method} : value{});
    record.set("url", request ? url_in(*record.find("request")) : value{});
    record.set("status", input_.status != 0 ? value{input_.status} : value{});
    record.set("metadata", request ? value{} : first_metadata());
    record.set("failure", failure());
    record.set("steps", std::move(steps));
    record.set("concealed", masker_.conceals_any());
    record.set("truncated", truncated_ || source_.dropped_steps != 0);
    return record;
  }

 private:
  static value url_in(const value& request) {
    const auto* host = request.find("headers")->find("Host");
    return concatenate({request.find("scheme")->text(), "://", host != nullptr ? host->text() : "",
                        request.find("target")->text()});
  }

  static value step_id(std::size_t position) {
    return position != 0 ? value{position - 1} : value{};
  }

  observe::body_snapshot request_body() const {
    const auto& received = input_.after.messages;
    auto body = received.empty() ? observe::body_snapshot{} : received.front().body;
    if (!source_.request) return body;
    const auto& head = source_.request->headers;
    // The first step may have buffered a stream. It would have split a multipart body, though.
    const auto type = ascii_lower(head.find("Content-Type").value_or(""));
    if (body.streamed && source_.steps.size() > 1 && !type.starts_with("multipart/")) {
      const auto& given = source_.steps[1].before;
      if (given.count == 1 && !given.messages.empty()) body = given.messages.front().body;
    }
    return with_declared_size(body, head);
  }

  value archive_record() {
    pipeline_policy policy;
    policy.credentials = source_.pipeline->credentials;
    const auto origin = std::make_shared<exchange>();
    origin->id = source_.id;
    origin->policy = &policy;
    origin->request = source_.request;

    const auto sent = request_body();
    const auto answer =
        source_.response ? body_as_sent(*source_.response) : observe::body_snapshot{};

    tap::observation seen{message{"", metadata{origin}}, capture_from(sent)};
    seen.time = time_text(source_.started_at);
    seen.elapsed = input_.took;
    if (source_.response) {
      seen.status = input_.status;
      seen.response_headers = source_.response->headers;
      seen.response_body = capture_from(answer);
    }
    auto record = tap::document_of(
        seen, {.max_body = std::min(showable_bytes(sent), showable_bytes(answer))});
    if (input_.failure) record.set("error", masker_.scrub_text(input_.failure->summary));

    // The request stays as an archive has it, so that it can be sent again.
    auto request = record.take("request");
    cut_body(request);
    if (masker_.conceals_input()) {
      request.set("body", redaction::mask_text);
      request.erase("body_encoding");
      const auto earlier = record.take("redacted");
      value::array paths(earlier.items().begin(), earlier.items().end());
      paths.emplace_back("request.body");
      record.set("redacted", std::move(paths));
    }
    record.set("request", std::move(request));
    if (source_.response) record.set("response", shown_response(record.take("response")));
    return record;
  }

  value shown_response(value side) const {
    side.set("headers", masker_.scrub(side.take("headers")));
    // A recording has no trailers, from which the status would be read.
    for (const auto& [name, content] : input_.attributes) {
      if (name == "rpc.grpc.status_code") side.set("grpc_status", content);
    }
    if (masker_.conceals(input_)) conceal(side);
    return shown_body(std::move(side));
  }

  value shown_body(value side) const {
    const auto text = side.find("body")->text();
    side.set("body", side.find("body_encoding") != nullptr
                         ? base64_encode(masker_.scrub_text(base64_decode(text).value_or("")))
                         : masker_.scrub_text(text));
    cut_body(side);
    return side;
  }

  value first_metadata() const {
    value::object keys;
    if (input_.after.messages.empty()) return keys;
    for (const auto& entry : input_.after.messages.front().metadata) {
      keys.emplace_back(entry.key, masker_.conceals_input() ? value{redaction::mask_text}
                                                            : shortened(masker_.metadata(entry)));
    }
    return keys;
  }

  value failure() const {
    const auto origin = find_failure_origin(source_);
    if (!origin) return {};
    const auto& node = source_.steps[origin->step].node;
    return value::object{{"step", step_id(origin->step)},
                         {"path", node.path},
                         {"label", node.label},
                         {"error", shortened(masker_.reason(origin->cause))}};
  }

  value error_at(std::size_t position) const {
    const auto& one = source_.steps[position];
    if (one.failure) return shortened(masker_.reason(*one.failure));
    if (step_that_raised(source_, one.raised.get()) != position) return {};
    return shortened(masker_.reason(*one.raised));
  }

  value step_at(std::size_t position) {
    const auto& one = source_.steps[position];
    const bool processes = one.kind == observe::step_kind::processor;
    const bool calls = one.kind == observe::step_kind::upstream;
    const auto* const kind = calls ? "attempt" : "output";
    value upstream;
    if (calls) {
      upstream = value::object{{"server", masker_.scrub_text(one.server)},
                               {"status", one.status != 0 ? value{one.status} : value{}}};
    }
    return value::object{{"id", step_id(position)},
                         {"parent", step_id(one.parent)},
                         {"kind", processes ? "processor" : kind},
                         {"type", one.node.type},
                         {"path", one.node.path},
                         {"label", one.node.label},
                         {"start_ms", in_milliseconds(one.start - input_.start)},
                         {"duration_ms", in_milliseconds(one.took)},
                         {"error", error_at(position)},
                         {"messages_in", calls ? value{} : value{one.before.count}},
                         {"messages_out", processes ? value{one.after.count} : value{}},
                         {"shared", one.shared},
                         {"upstream", std::move(upstream)},
                         {"result", processes ? result_of(one) : value{}},
                         {"changes", processes ? changes_of(one) : value::array{}}};
  }

  static bool same_body(const observe::body_snapshot& a, const observe::body_snapshot& b) {
    return a.size == b.size && (a.kept && b.kept ? a.kept->bytes == b.kept->bytes : true);
  }

  value result_of(const observe::step& one) {
    if (one.before.messages.empty() || one.after.messages.empty() || masker_.conceals(one))
      return {};
    const auto& made = one.after.messages.front().body;
    if (!made.kept || same_body(one.before.messages.front().body, made)) return {};
    return shown_body(masker_.body(made).fields);
  }

  value::array changes_of(const observe::step& one) {
    // After a split or a filter, a position no longer says which message another came from.
    auto pairs = one.before.count == one.after.count ? one.before.count : 0;
    if (std::min(one.before.count, one.after.count) == 1) pairs = 1;
    const auto kept = std::min({pairs, one.before.messages.size(), one.after.messages.size()});
    truncated_ |= kept < pairs;
    concealing_ = masker_.conceals(one);
    for (message_ = 0; message_ < kept; ++message_) {
      const auto& before = one.before.messages[message_];
      const auto& after = one.after.messages[message_];
      compare_bodies(before.body, after.body);
      compare_metadata(before.metadata, after.metadata);
    }
    return std::exchange(changes_, {});
  }

  void compare_bodies(const observe::body_snapshot& before, const observe::body_snapshot& after) {
    if (before.streamed && after.streamed) return;
    truncated_ |= !before.whole() || !after.whole();
    if (!before.kept || !after.kept || same_body(before, after)) return;
    const auto& was = masker_.body(before);
    const auto& is = masker_.body(after);
    if (was.document && is.document) {
      const auto report = [this](std::string_view path, const value* from, const value* to) {
        const auto shown = [this](const value* part) {
          return part != nullptr ? std::optional{masker_.scrub(*part)} : std::nullopt;
        };
        if (has_room())
          add_change("body", path.substr(path.empty() ? 0 : 1), shown(from), shown(to));
      };
      find_differences(*was.document, *is.document, {}, report);
    } else if (has_room()) {
      add_change("body", {}, shown_body(was.fields).take("body"),
                 shown_body(is.fields).take("body"));
    }
  }

  void compare_metadata(std::span<const meta_entry> before, std::span<const meta_entry> after) {
    const auto shown = [this](const meta_entry* entry) {
      return entry != nullptr ? std::optional{masker_.metadata(*entry)} : std::nullopt;
    };
    const auto take = [](std::span<const meta_entry>& rest, std::string_view key) {
      const auto* first = !rest.empty() && rest.front().key == key ? rest.data() : nullptr;
      if (first != nullptr) rest = rest.subspan(1);
      return first;
    };
    while (!before.empty() || !after.empty()) {
      const bool from_before = after.empty() || (!before.empty() && before[0].key < after[0].key);
      const auto& key = (from_before ? before : after).front().key;
      const auto* was = take(before, key);
      const auto* is = take(after, key);
      const bool same = was != nullptr && is != nullptr && was->content == is->content &&
                        was->repeats == is->repeats;
      if (!same && has_room()) add_change("metadata", key, shown(was), shown(is));
    }
  }

  bool has_room() {
    const bool room =
        changes_.size() < max_changes_of_step && change_count_ < max_changes_of_record;
    truncated_ |= !room;
    return room;
  }

  void add_change(std::string_view place, std::string_view path, std::optional<value> before,
                  std::optional<value> after) {
    const auto* const to_existing = after ? "replace" : "remove";
    value change{value::object{{"message", message_},
                               {"in", place},
                               {"op", before ? to_existing : "add"},
                               {"path", shortened(masker_.scrub_text(path))}}};
    const auto shown = [this](value side) {
      return concealing_ ? value{redaction::mask_text} : shortened(std::move(side));
    };
    if (before) change.set("before", shown(std::move(*before)));
    if (after) change.set("after", shown(std::move(*after)));
    changes_.push_back(std::move(change));
    ++change_count_;
  }

  const observe::recording& source_;
  const observe::step& input_;
  recording_masker masker_;
  /// The changes of the current step, and the index of its message that is being compared.
  value::array changes_;
  std::size_t message_ = 0;
  bool concealing_ = false;
  std::size_t change_count_ = 0;
  bool truncated_ = false;
};

}  // namespace

value live_record_of(const observe::recording& source) {
  return live_record_builder{source}.build();
}

}  // namespace eddy::app
