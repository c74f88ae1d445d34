#include "plugins/lib/journal/entry.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/callers/detached_exchange.hpp"
#include "plugins/lib/callers/recorded_request.hpp"

namespace eddy::journal {
namespace {

enum message_flag : std::uint16_t {
  rewritten_flag = 1,
  from_service_flag = 2,
  part_flag = 4,
  edited_flag = 8,
  errored_flag = 16,
  routed_flag = 32,
  tombstone_flag = 64,
  /// The metadata is in the version 2 layout, which adds repeats, withheld keys and suppressed
  /// headers.
  extended_flag = 128,
  /// The metadata is that of the previous message, and is left out.
  same_keys_flag = 256,
};
/// `previous` stands for the value of the same key in the previous message.
enum class stored_kind : std::uint8_t { string, bytes, timestamp, json, previous };

/// Writes numbers as LEB128, and text with a length prefix.
class entry_writer {
 public:
  std::string bytes;

  void number(std::uint64_t n) {
    for (; n >= 0x80; n >>= 7U) bytes += static_cast<char>(n | 0x80U);
    bytes += static_cast<char>(n);
  }

  void text(std::string_view content) {
    number(content.size());
    bytes += content;
  }

  void headers(const header_block& block) {
    for (const auto& field : block) {
      text(field.name);
      text(field.value);
    }
    text({});
  }

  void content(const value& one, const value* previous = nullptr) {
    if (one.is_text() && previous != nullptr && previous->type() == one.type() &&
        previous->text() == one.text()) {
      kind(stored_kind::previous);
    } else if (one.is_text()) {
      kind(one.is_string() ? stored_kind::string : stored_kind::bytes);
      text(one.text());
    } else if (one.type() == value::kind::timestamp) {
      const auto moment = one.as_timestamp();
      kind(stored_kind::timestamp);
      number(static_cast<std::uint64_t>(moment.seconds));
      number(moment.nanoseconds);
      number(static_cast<std::uint32_t>(moment.offset_seconds));
    } else {
      kind(stored_kind::json);
      text(json::write(one));
    }
  }

 private:
  void kind(stored_kind which) { number(static_cast<std::uint64_t>(which)); }
};

class entry_reader {
 public:
  explicit entry_reader(std::string_view bytes) : rest_{bytes} {}

  bool at_end() const { return rest_.empty(); }

  std::uint64_t number(std::uint64_t highest = std::numeric_limits<std::uint64_t>::max()) {
    std::uint64_t n = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(take(1).front());
      n |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80 && n <= highest) return n;
    }
    damaged();
  }

  std::string_view text() { return take(number()); }
  std::string string() { return std::string{text()}; }

  header_block headers() {
    header_block block;
    for (auto name = text(); !name.empty(); name = text()) block.add(name, text());
    return block;
  }

  value content(const value* previous = nullptr) {
    switch (static_cast<stored_kind>(number(4))) {
      case stored_kind::previous:
        if (previous == nullptr) damaged();
        return *previous;
      case stored_kind::string:
        return text();
      case stored_kind::bytes:
        return value::bytes(text());
      case stored_kind::timestamp:
        return timestamp{static_cast<std::int64_t>(number()), static_cast<std::uint32_t>(number()),
                         static_cast<std::int32_t>(number())};
      case stored_kind::json:
        break;
    }
    auto document = json::parse(text(), json::depth_ceiling);
    if (!document) damaged();
    return std::move(*document);
  }

 private:
  [[noreturn]] static void damaged() { throw std::invalid_argument{"the entry is damaged"}; }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) damaged();
    const auto taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

void encode_order(const stored_order& order, entry_writer& out) {
  out.number(order.lane ? 2 : static_cast<unsigned>(order.ordered));
  if (order.lane) out.number(*order.lane);
}

stored_order decode_order(entry_reader& in) {
  const auto kind = in.number(2);
  return {kind != 0, kind == 2 ? std::optional{in.number()} : std::nullopt};
}

std::string encode_origin(const message& one, bool keep_target) {
  entry_writer out;
  out.number(one.meta.origin()->id.issuer);
  out.number(one.meta.origin()->id.serial);
  if (const auto request = callers::recorded_request(one, keep_target)) {
    for (const auto* part :
         {&request->method, &request->target, &request->path, &request->remote_ip}) {
      out.text(*part);
    }
    out.number(request->http_1_0 ? 1 : 0);
    out.number(request->tls ? 1 : 0);
    out.headers(request->headers);
    for (const auto& [name, content] : request->path_params) {
      out.text(name);
      out.text(content);
    }
  }
  return std::move(out.bytes);
}

void decode_origin(entry_reader in, exchange& origin) {
  origin.id = {in.number(), in.number()};
  if (in.at_end()) return;
  auto& request = origin.request.emplace();
  for (auto* part : {&request.method, &request.target, &request.path, &request.remote_ip}) {
    *part = in.text();
  }
  request.http_1_0 = in.number() != 0;
  if (in.number() != 0) request.tls = std::make_shared<const tls_info>();
  request.headers = in.headers();
  while (!in.at_end()) {
    const auto name = in.text();
    request.path_params.emplace_back(name, in.text());
  }
}

const value* value_in(const message* previous, std::string_view key) {
  const auto* entry = previous != nullptr ? previous->meta.entry(key) : nullptr;
  return entry != nullptr && !entry->credential ? &entry->content : nullptr;
}

/// Whether the messages share one list of keys, as those of a split do.
bool share_metadata(const metadata& a, const metadata& b) {
  return a.origin() == b.origin() && a.entries().data() == b.entries().data() &&
         a.entries().size() == b.entries().size() && a.withheld().data() == b.withheld().data() &&
         a.edited() == b.edited() && a.suppressed_headers() == b.suppressed_headers();
}

/// A trace context is stored as a withheld key without a name. That needs no new version of the
/// format, so an eddy without a tracer still reads the entry.
std::vector<meta_entry> with_trace_key(const metadata& keys) {
  const auto& trace = keys.origin()->trace;
  const auto text = concatenate({trace.traceparent(), trace.state ? *trace.state : ""});
  std::vector<meta_entry> withheld{{"", text, meta_source::builtin}};
  withheld.insert(withheld.end(), keys.withheld().begin(), keys.withheld().end());
  return withheld;
}

void take_trace_key(std::vector<meta_entry>& withheld, const exchange& origin) {
  if (withheld.empty()) return;
  const auto& first = withheld.front();
  if (!first.key.empty() || first.source != meta_source::builtin) return;
  auto text = first.content.text();
  const auto traceparent = take_front(text, sizeof(trace_context::header_text));
  origin.trace = trace_context::parse(traceparent, text);
  withheld.erase(withheld.begin());
}

void encode_keys(std::span<const meta_entry> entries, const message* previous, entry_writer& out) {
  out.number(entries.size() - std::ranges::count(entries, true, &meta_entry::credential));
  for (const auto& entry : entries) {
    if (entry.credential) continue;
    out.text(entry.key);
    out.number(static_cast<std::uint64_t>(entry.source));
    out.content(entry.content, value_in(previous, entry.key));
    out.number(entry.repeats.items().size());
    for (const auto& one : entry.repeats.items()) out.content(one);
  }
}

std::vector<meta_entry> decode_keys(entry_reader& in, bool with_repeats, const message* previous) {
  std::vector<meta_entry> entries;
  for (auto count = in.number(); count != 0; --count) {
    auto& entry = entries.emplace_back(meta_entry{in.string()});
    entry.source = static_cast<meta_source>(in.number(6));
    entry.content = in.content(value_in(previous, entry.key));
    value::array repeats;
    for (auto left = with_repeats ? in.number() : 0; left != 0; --left)
      repeats.push_back(in.content());
    if (!repeats.empty()) entry.repeats = std::move(repeats);
  }
  return entries;
}

metadata decode_metadata(entry_reader& in, std::uint64_t flags,
                         const std::shared_ptr<const exchange>& origin, const message* previous) {
  if ((flags & same_keys_flag) != 0 && previous != nullptr) {
    previous->meta.share_keys();
    return previous->meta;
  }
  const bool edited = (flags & edited_flag) != 0;
  if ((flags & extended_flag) == 0) return {origin, decode_keys(in, false, nullptr), edited};
  auto entries = decode_keys(in, true, previous);
  auto withheld = decode_keys(in, true, previous);
  take_trace_key(withheld, *origin);
  metadata keys{origin, std::move(entries), edited, std::move(withheld)};
  keys.suppress_headers(static_cast<std::uint8_t>(in.number(0xff)));
  return keys;
}

/// Version 1 has no tombstone flag, so this checks the metadata key that the Kafka input sets.
bool was_tombstone(const message& one) {
  const auto* entry = one.meta.entry("kafka_tombstone_message");
  return entry != nullptr && entry->source == meta_source::builtin &&
         entry->content == value{true} && !one.rewritten;
}

void encode_message(const message& one, const message* previous, bool same_keys,
                    entry_writer& out) {
  const auto& body = *one.body();
  const auto flag_if = [](bool condition, message_flag bit) {
    return condition ? unsigned{bit} : 0U;
  };
  out.number(flag_if(one.rewritten, rewritten_flag) | flag_if(one.from_service, from_service_flag) |
             flag_if(one.is_part, part_flag) | flag_if(one.meta.edited(), edited_flag) |
             flag_if(one.error != nullptr, errored_flag) | flag_if(one.error_routed, routed_flag) |
             flag_if(body.tombstone, tombstone_flag) | extended_flag |
             flag_if(same_keys, same_keys_flag));
  if (one.error) {
    // Store only the summary. The full reason may quote data that has since been redacted.
    out.number(static_cast<std::uint64_t>(one.error->kind));
    out.text(one.error->summary);
  }
  if (one.is_part) out.headers(one.part_headers ? *one.part_headers : header_block{});
  if (!same_keys) {
    encode_keys(one.meta.entries(), previous, out);
    if (one.meta.origin()->trace.valid()) {
      encode_keys(with_trace_key(one.meta), previous, out);
    } else {
      encode_keys(one.meta.withheld(), previous, out);
    }
    out.number(one.meta.suppressed_headers());
  }
  out.text(body.content_type);
  out.text(body.content_encoding);
  out.text(body.bytes);
}

message decode_message(entry_reader& in, const std::shared_ptr<const exchange>& origin,
                       const message* previous) {
  const auto flags = in.number();
  message one{std::shared_ptr<const payload>{}, metadata{}};
  one.rewritten = (flags & rewritten_flag) != 0;
  one.from_service = (flags & from_service_flag) != 0;
  one.is_part = (flags & part_flag) != 0;
  one.error_routed = (flags & routed_flag) != 0;
  if ((flags & errored_flag) != 0) {
    one.error = std::make_shared<const error>(error{static_cast<fault>(in.number(7)), in.string()});
  }
  if (one.is_part) one.part_headers = std::make_shared<const header_block>(in.headers());
  one.meta = decode_metadata(in, flags, origin, previous);
  const auto body = std::make_shared<payload>();
  body->content_type = in.text();
  body->content_encoding = in.text();
  body->bytes = in.text();
  body->tombstone =
      (flags & extended_flag) != 0 ? (flags & tombstone_flag) != 0 : was_tombstone(one);
  body->memory = origin->policy->memory->bodies.take(body->bytes.size());
  one.set_body(body);
  return one;
}

// The numeric values of these enums are part of the stored format.
static_assert(static_cast<int>(fault::timeout) == 7 && static_cast<int>(meta_source::cookie) == 6);

}  // namespace

std::string encode(const batch& messages, const stored_order& order, bool keep_target,
                   std::size_t limit) {
  constexpr std::size_t typical_overhead = 768;
  entry_writer out;
  out.bytes.reserve(messages.front().body()->bytes.size() + typical_overhead);
  encode_order(order, out);
  std::string last_origin;
  const message* previous = nullptr;
  for (const auto& one : messages) {
    if (out.bytes.size() > limit) break;
    const bool same_keys = previous != nullptr && share_metadata(one.meta, previous->meta);
    if (same_keys) {
      out.text({});
    } else {
      auto origin = encode_origin(one, keep_target);
      out.text(origin == last_origin ? std::string_view{} : origin);
      last_origin = std::move(origin);
    }
    encode_message(one, std::exchange(previous, &one), same_keys, out);
  }
  return std::move(out.bytes);
}

decoded decode(std::string_view content, const std::shared_ptr<exchange>& origin) {
  entry_reader in{content};
  decoded out{.order = decode_order(in)};
  auto current = origin;
  do {
    if (const auto own = in.text(); !own.empty()) {
      if (!out.messages.empty()) current = callers::detached_exchange_for(*origin);
      current->trace = {};
      decode_origin(entry_reader{own}, *current);
    }
    out.messages.push_back(
        decode_message(in, current, out.messages.empty() ? nullptr : &out.messages.back()));
  } while (!in.at_end());
  return out;
}

}  // namespace eddy::journal
