#include "plugins/lib/cache/stored_result.hpp"

#include <algorithm>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::caching {
namespace {

constexpr std::string_view result_format = "eddy-cached 2\n";
constexpr std::string_view bodies_format = "eddy-cached 1\n";

constexpr char part_flag = 'p';
constexpr char cleared_flag = 'c';

struct malformed_item {};
struct holds_credential {};

void append_field(std::string& out, std::string_view text) {
  out.append(std::to_string(text.size())).append(":").append(text);
}

template <class Number>
Number stored_number(std::string_view text) {
  const auto number = number_from<Number>(text);
  if (!number) throw malformed_item{};
  return *number;
}

std::string_view take_field(std::string_view& rest) {
  const auto size = stored_number<std::size_t>(take_front(rest, rest.find(':')));
  if (size >= rest.size()) throw malformed_item{};
  return take_front(rest, size + 1).substr(1);
}

std::string encode_value(const value& one) {
  if (one.is_text()) return concatenate({one.is_string() ? "s" : "b", one.text()});
  if (one.type() != value::kind::timestamp) return 'j' + json::write(one);
  const auto moment = one.as_timestamp();
  std::string out = "t";
  append_field(out, std::to_string(moment.seconds));
  append_field(out, std::to_string(moment.nanoseconds));
  append_field(out, std::to_string(moment.offset_seconds));
  return out;
}

value decode_value(std::string_view text) {
  const auto kind = take_front(text, 1);
  if (kind == "s") return text;
  if (kind == "b") return value::bytes(text);
  if (kind == "t") {
    return timestamp{stored_number<std::int64_t>(take_field(text)),
                     stored_number<std::uint32_t>(take_field(text)),
                     stored_number<std::int32_t>(take_field(text))};
  }
  auto document = json::parse(text, json::depth_ceiling);
  if (kind != "j" || !document) throw malformed_item{};
  return std::move(*document);
}

/// Returns true if the pipeline copied a credential into `entry`, as in `meta key =
/// @Authorization`.
bool copies_credential(const meta_entry& entry, const metadata& before) {
  if (entry.source != meta_source::pipeline) return false;
  const auto text = to_text(entry.content);
  const auto is_source = [&](const meta_entry& old) {
    // Shorter text could be a substring by chance, so it must match exactly.
    constexpr std::size_t min_substring_length = 8;
    const auto secret = old.credential ? old.content.text() : "";
    if (std::min(secret.size(), text.size()) < min_substring_length)
      return !secret.empty() && secret == text;
    return find_text(text, secret) != std::string::npos ||
           find_text(secret, text) != std::string::npos;
  };
  return std::ranges::any_of(before.entries(), is_source) ||
         std::ranges::any_of(before.withheld(), is_source);
}

/// Encodes each changed key as its name, then its source and values. A removed key has only a name.
std::string encode_changes(const metadata& before, const metadata& after) {
  std::string out;
  const auto add = [&](std::string_view key, std::string_view state) {
    append_field(out, key);
    append_field(out, state);
  };
  // Record every write. One that changed nothing for this message may still change the next
  // message.
  const std::set<std::string, std::less<>> none;
  const auto& written = after.written ? *after.written : none;
  for (const auto& key : written) {
    if (after.find(key) == nullptr) add(key, {});
  }
  for (const auto& old : before.entries()) {
    if (after.entry(old.key) == nullptr && !written.contains(old.key)) add(old.key, {});
  }
  for (const auto& entry : after.entries()) {
    const auto* old = before.find(entry.key);
    if (!written.contains(entry.key) && old != nullptr && *old == entry.content) continue;
    if (entry.credential || copies_credential(entry, before)) throw holds_credential{};
    std::string state;
    append_field(state, std::to_string(static_cast<unsigned>(entry.source)));
    append_field(state, encode_value(entry.content));
    for (const auto& one : entry.repeats.items()) append_field(state, encode_value(one));
    add(entry.key, state);
  }
  return out;
}

void apply_changes(std::string_view changes, metadata& keys) {
  while (!changes.empty()) {
    std::string key{take_field(changes)};
    auto state = take_field(changes);
    if (state.empty()) {
      keys.erase(key);
      continue;
    }
    const auto source = static_cast<meta_source>(stored_number<std::uint8_t>(take_field(state)));
    if (source > meta_source::cookie) throw malformed_item{};
    auto content = decode_value(take_field(state));
    value::array repeats;
    while (!state.empty()) repeats.push_back(decode_value(take_field(state)));
    if (source == meta_source::pipeline) {
      keys.set(std::move(key), std::move(content));
    } else {
      keys.adopt(std::move(key), std::move(content), source,
                 repeats.empty() ? value{} : value{std::move(repeats)});
    }
  }
}

/// Returns true if `meta = ...` replaced all keys. A cache hit must then clear the new message's
/// keys too.
bool was_cleared(const metadata& before, const metadata& after) {
  const auto is_accounted_for = [&](const meta_entry& old) {
    return after.entry(old.key) != nullptr || (after.written && after.written->contains(old.key));
  };
  return !before.entries().empty() && std::ranges::none_of(before.entries(), is_accounted_for);
}

void append_messages(std::string& out, const batch& messages, const metadata& before) {
  for (const auto& one : messages) {
    const auto& body = *one.body();
    append_field(out, body.content_type);
    append_field(out, body.content_encoding);
    append_field(out, body.bytes);
    std::string flags;
    if (one.is_part) flags += part_flag;
    if (was_cleared(before, one.meta)) flags += cleared_flag;
    append_field(out, flags);
    append_field(out, encode_changes(before, one.meta));
  }
}

batch decode_messages(std::string_view stored, const message& subject, bool only_bodies) {
  batch made;
  while (!stored.empty()) {
    auto body = std::make_shared<payload>();
    body->content_type = take_field(stored);
    body->content_encoding = take_field(stored);
    body->bytes = take_field(stored);
    body->memory = subject.meta.policy().memory->bodies.take(body->bytes.size());
    auto& copy = made.emplace_back(subject);
    copy.set_body(std::move(body));
    // This caller did not send the cached body, so an error in the body is not the caller's fault.
    copy.rewritten = copy.from_service = true;
    if (only_bodies) continue;
    const auto flags = take_field(stored);
    copy.is_part &= flags.find(part_flag) != std::string_view::npos;
    if (flags.find(cleared_flag) != std::string_view::npos) copy.meta.replace({});
    apply_changes(take_field(stored), copy.meta);
  }
  return made;
}

}  // namespace

std::optional<std::string> encode_result(const batch& messages, const batch* response,
                                         const metadata& before) {
  try {
    std::string reply;
    if (response != nullptr) append_messages(reply, *response, before);
    std::string out{result_format};
    append_field(out, reply);
    append_messages(out, messages, before);
    return out;
  } catch (const holds_credential&) {
    return std::nullopt;
  }
}

result<cached_result> decode_result(std::string_view stored, const message& subject) {
  try {
    const auto format = take_front(stored, result_format.size());
    if (format == bodies_format) return cached_result{decode_messages(stored, subject, true)};
    if (format != result_format) throw malformed_item{};
    const auto reply = take_field(stored);
    cached_result found{decode_messages(stored, subject, false)};
    if (!reply.empty()) found.response = decode_messages(reply, subject, false);
    return found;
  } catch (const malformed_item&) {
    return fail(fault::processing, "the key holds something that `cached` did not store");
  }
}

}  // namespace eddy::caching
