#include "plugins/lib/schema_registry/client.hpp"

#include <set>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"
#include "core/value/member_of.hpp"
#include "plugins/lib/http_client/request_builder.hpp"
#include "plugins/lib/http_server/service_call.hpp"

namespace eddy::schema_registry {
namespace {

constexpr std::string_view id_prefix = "/schemas/ids/";

// These hold for a schema together with its references.
constexpr std::chrono::seconds fetch_timeout{10};
constexpr std::size_t max_references = 100;
constexpr std::size_t max_schema_bytes = std::size_t{4} << 20U;

/// Only the registry's own codes, such as 40403, say that a schema is unknown. A plain 404 is more
/// likely a wrong `url`, which must not turn every message into a dead letter.
error failure_of(unsigned status, const value& answer) {
  const auto code = number_from<unsigned>(to_text(member_of(answer, "error_code"))).value_or(0);
  if ((status == 404 || status == 422) && code / 100 == status) {
    return {fault::invalid, "the schema registry has no such schema"};
  }
  return {fault::delivery, fmt::format("the schema registry answered {}{}", status,
                                       status == 404 ? "; check url" : "")};
}

}  // namespace

void settings::describe(config::spec<settings>& spec) {
  using self = settings;
  spec.unsupported({"oauth", "transport"});
  spec.field("url", &self::url, "The base URL of the registry's Confluent API.").required();
  spec.field("avro_raw_json", &self::avro_raw_json,
             R"(Whether an Avro union's value is written as `"a"`, and not as `{"string": "a"}`.)");
  spec.field("avro_nested_schemas", &self::avro_nested_schemas,
             "Has no effect, since references are always followed.");
  spec.field("basic_auth", &self::basic_auth, "HTTP Basic authentication.");
  spec.field("jwt", &self::jwt, "A token that eddy signs, and sends as a bearer token.");
  spec.field("tls", &self::tls, "Settings for an `https` URL.");
  spec.require("url", "must be an http or https URL, without a query", [](const self& s) {
    const auto url = net::parse_url(s.url);
    return url && url->target.find('?') == std::string::npos;
  });
  spec.check("tls", [](const self& s) { return s.tls.check_pem(); });
  spec.require("jwt", "both this and basic_auth set Authorization; enable one",
               [](const self& s) { return !s.jwt.enabled || !s.basic_auth.enabled; });
}

std::string path_of_id(std::uint32_t id) { return fmt::format("{}{}", id_prefix, id); }

result<std::string> path_of_version(std::string_view subject, std::string_view version) {
  constexpr std::size_t max_subject_bytes = 512;
  if (subject.empty() || subject.size() > max_subject_bytes ||
      net::has_dot_segment('/' + std::string{subject})) {
    return fail(fault::invalid, "a subject must have 1 to 512 bytes, and no . or .. as a segment");
  }
  return fmt::format("/subjects/{}/versions/{}", percent_encode(subject), percent_encode(version));
}

struct client::fetching {
  net::http_pool& pool;
  const plugin::host& here;
  instant deadline = from_now(fetch_timeout);
  std::size_t bytes = 0;
  /// The names of the references that have been met.
  std::set<std::string> seen;
  std::vector<registered_schema::reference> references;
};

client::client(const settings& chosen)
    : base_{*net::parse_url(chosen.url)}, tls_{chosen.tls.client_context()} {
  base_.target.erase(base_.target.find_last_not_of('/') + 1);
  if (const auto& basic = chosen.basic_auth; basic.enabled) {
    authorization_ = http::basic_authorization(basic.username + ':' + basic.password);
  } else if (chosen.jwt.enabled) {
    auto bearer = chosen.jwt.authorization();
    if (!bearer) throw std::runtime_error{bearer.error().summary};
    authorization_ = std::move(*bearer);
  } else if (base_.userinfo) {
    authorization_ = http::basic_authorization(*base_.userinfo);
  }
}

future<result<value>> client::get(fetching& state, std::string path) const {
  auto address = base_;
  address.target += path;
  header_block headers;
  headers.add_trusted("Accept", "application/vnd.schemaregistry.v1+json, application/json");
  headers.add_trusted("User-Agent", "eddy");
  if (!authorization_.empty()) headers.add("Authorization", authorization_);
  auto getting = guards::get_whole(state.pool, std::move(address), std::move(headers),
                                   state.deadline - clock::now(), state.here);
  const auto response = co_await getting;
  if (!response) {
    error cause{fault::delivery, "the schema registry failed: " + response.error().summary};
    cause.outage = response.error().kind != fault::too_large;
    co_return fail(std::move(cause));
  }
  const auto& text = response->body->bytes;
  state.bytes += text.size();
  if (state.bytes > max_schema_bytes) {
    co_return fail(fault::refused, "the schema and its references exceed 4 MiB");
  }
  constexpr std::size_t max_depth = 16;
  auto parsed = co_await compute(state.here.loop, text.size() > small_body_bytes,
                                 [&] { return json::parse(text, max_depth); });
  auto answer = parsed.value_or(value{});
  if (response->status != 200) co_return fail(failure_of(response->status, answer));
  const auto* schema = answer.find("schema");
  if (schema == nullptr || !schema->is_string()) {
    co_return fail(fault::delivery, "the schema registry's answer holds no schema; check url");
  }
  co_return answer;
}

future<result<void>> client::add_references(fetching& state, value referrer) const {
  const auto* list = referrer.find("references");
  if (list == nullptr) co_return result<void>{};
  for (const auto& one : list->items()) {
    const std::string name{member_of(one, "name").text()};
    if (!state.seen.insert(name).second) continue;
    if (state.seen.size() > max_references) {
      co_return fail(fault::refused, "the schema has over 100 references");
    }
    const auto path =
        path_of_version(member_of(one, "subject").text(), to_text(member_of(one, "version")));
    if (!path) co_return fail(fault::refused, "a reference of the schema has no valid subject");
    auto getting = get(state, *path);
    const auto answer = co_await getting;
    if (!answer && answer.error().kind == fault::invalid) {
      co_return fail(fault::refused, "the schema registry lacks the reference " + name);
    }
    if (!answer) co_return fail(answer.error());
    auto adding = add_references(state, *answer);
    if (auto added = co_await adding; !added) co_return added;
    state.references.emplace_back(name, std::string{member_of(*answer, "schema").text()});
  }
  co_return result<void>{};
}

future<result<registered_schema>> client::fetch(std::string path, const plugin::host& here) const {
  net::http_pool pool{here.loop, tls_, *here.pipeline.policy};
  fetching state{pool, here};
  auto getting = get(state, path);
  const auto answer = co_await getting;
  if (!answer) co_return fail(answer.error());
  const auto id =
      number_from<std::uint32_t>(path.starts_with(id_prefix) ? path.substr(id_prefix.size())
                                                             : to_text(member_of(*answer, "id")));
  if (!id) co_return fail(fault::delivery, "the schema registry's answer holds no ID");
  auto adding = add_references(state, *answer);
  const auto added = co_await adding;
  if (!added) co_return fail(added.error());
  registered_schema found{*id, std::string{member_of(*answer, "schemaType").text()},
                          std::string{member_of(*answer, "schema").text()},
                          std::move(state.references)};
  if (found.type.empty()) found.type = "AVRO";
  co_return found;
}

}  // namespace eddy::schema_registry
