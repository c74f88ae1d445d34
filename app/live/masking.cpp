#include "app/live/masking.hpp"

#include "app/testing/difference.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::app {
namespace {

/// Decodes and cuts a body as an archive does. With `credentials`, it masks those too.
masked_body read_snapshot(const observe::body_snapshot& body, const credential_names* credentials,
                          const limits& bounds, redaction::hidden_paths& hidden) {
  const redaction::redactor redactor{redaction::rules::none(), credentials, bounds};
  tap::recorded_body recorded{capture_from(body), std::nullopt, showable_bytes(body), redactor};
  masked_body read{value::object{}};
  recorded.add_to(read.fields);
  hidden = std::move(recorded.hidden);
  if (read.fields.find("body_truncated") == nullptr &&
      read.fields.find("body_encoding") == nullptr) {
    auto parsed = json::parse(read.fields.find("body")->text(), bounds.max_json_depth);
    if (parsed) read.document = std::move(*parsed);
  }
  return read;
}

/// Returns the parts of `plain` in whose place `masked` has a mask, as far as the two texts align.
std::vector<std::string_view> masked_parts(std::string_view plain, std::string_view masked) {
  std::vector<std::string_view> parts;
  auto shared = take_front(masked, masked.find(redaction::mask_text));
  while (plain.starts_with(shared) && !take_front(masked, redaction::mask_text.size()).empty()) {
    plain.remove_prefix(shared.size());
    shared = take_front(masked, masked.find(redaction::mask_text));
    parts.push_back(take_front(plain, shared.empty() ? plain.size() : plain.find(shared)));
  }
  return parts;
}

}  // namespace

tap::capture capture_from(const observe::body_snapshot& body) {
  return {body.kept ? body.kept : std::make_shared<payload>(), body.size, !body.streamed};
}

std::size_t showable_bytes(const observe::body_snapshot& body) {
  if (!body.kept || body.whole()) return max_compared_body;
  return std::min(max_compared_body, body.kept->bytes.size() / 2);
}

recording_masker::recording_masker(const observe::recording& source) : pipeline_{*source.pipeline} {
  const auto& names = pipeline_.credentials;
  if (const auto& request = source.request) {
    for (const auto& field : request->headers) secrets_.add_header(field.name, field.value, names);
    for (const auto& [name, content] : request->path_params) {
      secrets_.add_header(name, content, names);
    }
    secrets_.add_query(request->target, names);
  }
  for (const auto& one : source.steps) {
    collect(one.before);
    collect(one.after);
    if (one.kind == observe::step_kind::processor && !knows_all_given_to(one)) {
      unknown_since_ = std::min(unknown_since_, one.start);
    }
  }
  if (source.from != sender::caller &&
      !pipeline_.unprocessed_sources.contains(source.steps.front().node.path)) {
    unknown_since_ = instant::min();
  }
}

bool recording_masker::knows_all_given_to(const observe::step& processor) {
  const auto& [count, messages] = processor.before;
  return !processor.shared && messages.size() == count &&
         std::ranges::all_of(messages, [this](const observe::message_snapshot& one) {
           // A processor that reads a body is never given a stream.
           return one.body.streamed ||
                  (one.body.whole() && body(one.body).fields.find("body_truncated") == nullptr);
         });
}

void recording_masker::collect(const observe::batch_snapshot& messages) {
  const redaction::redactor redactor{redaction::rules::none(), &pipeline_.credentials, bounds_};
  for (const auto& one : messages.messages) {
    if (one.body.kept) body(one.body);
    for (const auto& entry : one.metadata) {
      // A form's field has become a message of its own, which only its metadata names.
      if (entry.key == "http_server_part_name" && redactor.hides(entry.content.text())) {
        hide_whole(one.body);
      }
      if (entry.credential) collect_leaves(entry.content);
      // The request's own values are collected already.
      if (entry.source != meta_source::pipeline && entry.source != meta_source::upstream) continue;
      secrets_.add_header(entry.key, to_text(entry.content), pipeline_.credentials);
    }
  }
}

const masked_body& recording_masker::body(const observe::body_snapshot& body) {
  const auto [entry, fresh] = bodies_.try_emplace({body.kept.get(), body.size});
  if (fresh) {
    redaction::hidden_paths hidden;
    entry->second = read_snapshot(body, &pipeline_.credentials, bounds_, hidden);
    if (!hidden.empty()) collect_hidden(body, entry->second);
  }
  return entry->second;
}

void recording_masker::hide_whole(const observe::body_snapshot& body) {
  if (!body.kept) return;
  secrets_.add(body.kept->bytes);
  bodies_[{body.kept.get(), body.size}] = {
      value::object{{"body", redaction::mask_text}, {"body_size", body.size}}};
}

void recording_masker::collect_hidden(const observe::body_snapshot& body,
                                      const masked_body& masked) {
  redaction::hidden_paths none;
  const auto plain = read_snapshot(body, nullptr, bounds_, none);
  if (plain.document && masked.document) {
    find_differences(*plain.document, *masked.document, {},
                     [this](const std::string& /*path*/, const value* secret, const value*) {
                       if (secret != nullptr) collect_leaves(*secret);
                     });
    return;
  }
  const auto hidden =
      masked_parts(plain.fields.find("body")->text(), masked.fields.find("body")->text());
  has_unread_body_ |= hidden.empty();
  for (const auto secret : hidden) {
    secrets_.add(secret);
    secrets_.add(query_decode(secret).value_or(""));
  }
}

void recording_masker::collect_leaves(const value& content) {
  if (content.is_text() || content.is_number()) secrets_.add(to_text(content));
  for (const auto& item : content.items()) collect_leaves(item);
  for (const auto& member : content.members()) collect_leaves(member.content);
}

value recording_masker::metadata(const meta_entry& entry) const {
  if (entry.credential) return redaction::mask_text;
  const auto& content = entry.repeats.is_array() ? entry.repeats : entry.content;
  const redaction::redactor redactor{redaction::rules::none(), &pipeline_.credentials, bounds_};
  const auto masked = redactor.header(entry.key, to_text(content));
  return scrub(masked ? value{*masked} : content);
}

std::string recording_masker::reason(const error& cause) const {
  // The full reason may quote a credential that could not be collected.
  const auto& text = has_unread_body_ || conceals_any() ? cause.summary : cause.reason();
  const redaction::redactor redactor{redaction::rules::none(), &pipeline_.credentials, bounds_};
  return scrub_text(redactor.text(text).value_or(text));
}

std::string recording_masker::scrub_text(std::string_view text) const {
  const auto masked = secrets_.masked(text, redaction::mask_text);
  return pipeline_.secrets->redact_traffic(masked ? *masked : text);
}

value recording_masker::scrub(const value& content) const {
  if (content.is_array()) {
    value::array items;
    for (const auto& item : content.items()) items.push_back(scrub(item));
    return items;
  }
  if (content.is_object()) {
    value::object members;
    for (const auto& one : content.members()) {
      members.emplace_back(scrub_text(one.key()), scrub(one.content));
    }
    return members;
  }
  if (!content.is_text() && !content.is_number()) return content;
  const auto text = to_text(content);
  const auto scrubbed = scrub_text(text);
  return scrubbed == text ? content : value{scrubbed};
}

}  // namespace eddy::app
