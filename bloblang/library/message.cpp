#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/path.hpp"
#include "bloblang/syntax.hpp"
#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

enum class metadata_form : std::uint8_t { typed, as_text };

/// Returns one key's value, or an object of all the keys if the call names none.
value read_metadata(const call& c, const metadata& keys, metadata_form how) {
  if (!c.text(0).empty()) {
    const auto* found = keys.find(c.text(0));
    if (found == nullptr || found->is_null()) return nullptr;
    if (how == metadata_form::typed) return *found;
    const auto text = to_text(*found);
    return text.empty() ? value{} : value{text};
  }
  value::object all;
  for (const auto& entry : keys.entries()) {
    if (entry.credential && !c.run().reveals_credentials) continue;
    const bool unchanged = how == metadata_form::typed || entry.content.is_null();
    all.emplace_back(entry.key, unchanged ? entry.content : to_text(entry.content));
  }
  return all;
}

builtin& metadata_function(library& to, std::string_view name, std::string_view summary) {
  return to.function(name, summary)
      .takes({"key", type::text, ""})
      .is(trait::lists_metadata, trait::reads_key);
}

const http_request* request_of(const call& c) {
  const auto* origin = c.run().viewed().meta.origin();
  return origin != nullptr && origin->request ? &*origin->request : nullptr;
}

template <auto Lookup>
outcome read_request(call& c) {
  const auto* request = request_of(c);
  const auto found = request != nullptr ? (request->*Lookup)(c.text(0)) : std::nullopt;
  return found ? value{*found} : value{};
}

outcome read_header(call& c) {
  const auto* request = request_of(c);
  const auto found = request != nullptr ? request->headers.find(c.text(0)) : std::nullopt;
  return found ? value{*found} : value{};
}

outcome read_header_values(call& c) {
  array_builder all{c.run(), 1};
  if (const auto* request = request_of(c)) {
    for (const auto& field : request->headers) {
      if (equal_ignoring_case(field.name, c.text(0))) all.add(field.value);
    }
  }
  return all.finish();
}

outcome read_query_values(call& c) {
  array_builder all{c.run(), 1};
  if (const auto* request = request_of(c)) {
    for (const auto& [name, content] : request->query_params()) {
      if (name == c.text(0)) all.add(content);
    }
  }
  return all.finish();
}

outcome read_metadata_values(call& c) {
  const auto values = c.run().read_viewed().meta.values(c.text(0));
  array_builder all{c.run(), values.size()};
  for (const auto& one : values) all.add(one);
  return all.finish();
}

outcome read_json(call& c) {
  const auto document = c.run().parse(c.run().read_viewed());
  if (!document) {
    // A message caches only a successful parse, so each failure is charged for.
    c.run().spend(c.run().viewed().body()->bytes.size() / 32);
    return document.error();
  }
  return numeral_to_double(c.text(0).empty() ? **document
                                             : get_at(**document, c.prepared<path>(0)));
}

outcome from_all(call& c) {
  array_builder all{c.run(), c.run().batch().size()};
  for (std::int64_t index = 0; index < std::ssize(c.run().batch()); ++index) {
    const scoped_change view{c.run().viewed_index, index};
    auto next = c.evaluate_target();
    if (next.failed()) return next;
    all.add(*std::move(next));
  }
  return all.finish();
}

void add_body(library& to) {
  to.function("content",
              "The body, as bytes. Where it is used as text, it is [converted to "
              "UTF-8](bodies.md#content).")
      .is(trait::reads_body, trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto bytes = c.run().read_viewed().content();
        if (!bytes) return bytes.error();
        return value::bytes(*bytes);
      });
  to.function("json", "The body as JSON, or the part at a path, whatever `this` is.")
      .takes({.name = "path", .accepts = type::text, .fallback = "", .prepare = prepare_path})
      .is(trait::reads_body, trait::constant_time, trait::reads_viewed)
      .runs(read_json);
}

void add_metadata(library& to) {
  metadata_function(to, syntax::metadata_function, "Metadata as this mapping has left it so far.")
      .is(trait::unlisted)
      .runs([](call& c) -> outcome {
        return read_metadata(c, c.run().current_metadata(), metadata_form::typed);
      });
  metadata_function(to, "metadata", "A key of the input's metadata, or all of them.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        return read_metadata(c, c.run().read_viewed().meta, metadata_form::typed);
      });
  to.function("metadata_values",
              "An array of every value of a key of the input's metadata, such as a repeated header "
              "of a record or a response.")
      .takes("key", type::text)
      .is(trait::lists_metadata, trait::reads_key, trait::reads_viewed)
      .runs(read_metadata_values);
  metadata_function(to, "meta", "As `metadata`, but as a string, and null if that is empty.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        return read_metadata(c, c.run().read_viewed().meta, metadata_form::as_text);
      });
  metadata_function(to, "root_meta", "As `meta`, but seeing this mapping's assignments.")
      .runs([](call& c) -> outcome {
        return read_metadata(c, c.run().current_metadata(), metadata_form::as_text);
      });
}

void add_request(library& to) {
  to.function("header", "The request's first header of that name, in any letter case, or null.")
      .takes("name", type::text)
      .is(trait::reads_key, trait::reads_viewed)
      .runs(read_header);
  to.function("header_values", "An array of the request's headers of that name, in order.")
      .takes("name", type::text)
      .is(trait::reads_key, trait::reads_viewed)
      .runs(read_header_values);
  to.function("query", "The request's first query parameter of that name, or null.")
      .takes("name", type::text)
      .is(trait::reads_key, trait::reads_viewed)
      .runs(read_request<&http_request::query>);
  to.function("query_values", "An array of the request's query parameters of that name, in order.")
      .takes("name", type::text)
      .is(trait::reads_key, trait::reads_viewed)
      .runs(read_query_values);
  to.function("cookie", "The request's cookie of that name, or null.")
      .takes("name", type::text)
      .is(trait::reads_viewed)
      .runs(read_request<&http_request::cookie>);
  to.function("path_param", "What `{name}` matched in the input's path, or null.")
      .takes("name", type::text)
      .is(trait::reads_key, trait::reads_viewed)
      .runs(read_request<&http_request::path_param>);
  to.function(
        "client_ip",
        "The [client's address](listeners.md#the-clients-address), or null without a request.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto* request = request_of(c);
        return request != nullptr && !request->remote_ip.empty() ? value{request->remote_ip}
                                                                 : value{};
      });
  to.function("claim", "A claim of the token that `auth.jwt` verified, or null.")
      .takes("name", type::text)
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto* origin = c.run().viewed().meta.origin();
        const auto* found =
            origin != nullptr && origin->claims ? origin->claims->find(c.text(0)) : nullptr;
        return found != nullptr ? *found : value{};
      });
  to.function("request_id", "The ID that logs and error bodies give this request.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto* origin = c.run().viewed().meta.origin();
        return origin != nullptr ? value{origin->id.text()} : value{};
      });
}

/// Without a tracer, these give what Bento gives when it has none.
void add_tracing(library& to) {
  static constexpr auto context_of = [](call& c) {
    const auto* origin = c.run().viewed().meta.origin();
    return origin != nullptr && origin->trace.local ? origin->trace : trace_context{};
  };
  to.function("tracing_id", "The ID of the message's trace, or 32 zeros without a tracer.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome { return context_of(c).trace_id(); });
  to.function("tracing_span", "The `traceparent` and `tracestate` of the input's span, if any.")
      .is(trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto context = context_of(c);
        value headers{value::object{}};
        if (context.valid()) headers.set("traceparent", std::string_view{context.traceparent()});
        if (context.state) headers.set("tracestate", *context.state);
        return headers;
      });
  to.function("flow_id", "An empty string. `request_id()` names a request.")
      .runs([](call&) -> outcome { return ""; });
}

void add_batch(library& to) {
  // These count as reading the body, because only then is a multipart body split into a batch.
  to.function("batch_index", "The message's place in its batch, from 0.")
      .is(trait::reads_body, trait::reads_viewed, trait::reads_batch)
      .runs([](call& c) -> outcome { return c.run().viewed_index; });
  to.function("batch_size", "The number of messages in the batch.")
      .is(trait::reads_body, trait::reads_batch)
      .runs([](call& c) -> outcome { return c.run().batch().size(); });
  to.method("from", type::lazy,
            "The target, evaluated so that functions such as `json()` read the message at `index` "
            "in the batch.")
      .takes("index", type::integer)
      .is(trait::impure, trait::constant_time, trait::reads_batch)
      .runs([](call& c) {
        const scoped_change view{c.run().viewed_index, c.integer(0)};
        return c.evaluate_target();
      });
  to.method("from_all", type::lazy, "An array of the target for each message of the batch.")
      .is(trait::impure, trait::reads_batch)
      .runs(from_all);
}

}  // namespace

void add_message(library& to) {
  to.topic("Message");
  add_body(to);
  add_metadata(to);
  add_request(to);
  add_tracing(to);
  add_batch(to);
}

}  // namespace eddy::bloblang
