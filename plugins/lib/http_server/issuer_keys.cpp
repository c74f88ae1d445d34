#include "plugins/lib/http_server/issuer_keys.hpp"

#include <fmt/core.h>

#include "core/base/shared_by_name.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/http_server/service_call.hpp"

namespace eddy::guards {
namespace {

using namespace std::chrono_literals;

constexpr auto fetch_timeout = 5s;
constexpr std::size_t max_document_bytes = std::size_t{256} << 10U;

future<result<value>> get_json(net::http_pool& pool, std::string address,
                               const plugin::host& here) {
  const auto url = net::parse_url(address);
  if (!url) co_return fail(url.error());
  const auto place = url->server.text() + url->target.substr(0, url->target.find('?'));
  header_block headers;
  headers.add_trusted("Accept", "application/json");
  headers.add_trusted("User-Agent", "eddy");
  auto getting = get_whole(pool, *url, std::move(headers), fetch_timeout, here);
  const auto response = co_await getting;
  if (!response) co_return fail(fault::delivery, place + ": " + response.error().summary);
  if (response->status != 200) {
    co_return fail(fault::delivery, fmt::format("{} answered {}", place, response->status));
  }
  const auto& text = response->body->bytes;
  if (text.size() > max_document_bytes)
    co_return fail(fault::delivery, place + " sent over 256 KiB");
  constexpr std::size_t max_depth = 16;
  auto document = json::parse(text, max_depth);
  if (!document) co_return fail(fault::delivery, place + " did not send JSON");
  co_return std::move(*document);
}

}  // namespace

std::shared_ptr<issuer_keys> issuer_keys::of(const source& wanted) {
  const auto tls = wanted.tls.load();
  auto name = fmt::format("{} {} {} {}", wanted.jwks_url, wanted.issuer, tls.verify, tls.roots);
  for (const auto& identity : tls.identities) name += identity.chain;
  return shared_by_name<issuer_keys>(name, wanted);
}

issuer_keys::issuer_keys(const source& wanted)
    : source_{wanted}, tls_{wanted.tls.client_context()} {}

issuer_keys::state issuer_keys::current() const {
  const std::lock_guard lock{mutex_};
  return state_;
}

future<std::shared_ptr<const crypto::jwk_set>> issuer_keys::for_key_id(std::string_view id,
                                                                       duration refresh_interval,
                                                                       const exchange& call,
                                                                       const plugin::host& here) {
  auto known = current();
  const auto has_key = [&] { return known.keys && known.keys->has_key(id); };
  const auto older_than = [&](duration age) {
    return known.fetched_at == instant{} || clock::now() - known.fetched_at >= age;
  };
  // Callers can name any key, so this limits how often they make eddy ask the provider.
  const auto shortest_gap = std::min<duration>(refresh_interval, known.keys ? 5s : 1s);
  const bool usable = has_key();
  const bool old = older_than(known.failing ? shortest_gap : refresh_interval);
  // After a quiet spell the keys may have been withdrawn long ago, so the caller waits for them.
  if (usable && (known.failing || !older_than(2 * refresh_interval))) {
    if (auto turn = old ? turn_.try_acquire() : nullptr) {
      refresh_in_background(std::move(turn), call.unfinished.take_another(), here);
    }
    co_return known.keys;
  }
  if (older_than(shortest_gap)) {
    const auto seen = known.fetched_at;
    const auto turn = co_await turn_.acquire(here.loop);
    if (turn && current().fetched_at == seen) co_await refresh(here);
    known = current();
    known.failing |= !turn;
  }
  co_return known.failing && !has_key() ? nullptr : known.keys;
}

detached issuer_keys::refresh_in_background(semaphore::permit turn,
                                            usage_counter::reservation keeps_pipeline,
                                            plugin::host here) {
  // The caller's route may be replaced meanwhile, and its name with it.
  const auto name = here.self;
  const plugin::host own{here.loop, here.pipeline, name};
  const auto self = shared_from_this();
  co_await refresh(own);
  turn.reset();
  keeps_pipeline = {};
}

future<void> issuer_keys::refresh(const plugin::host& here) {
  auto fetched = co_await fetch(here);
  const std::lock_guard lock{mutex_};
  state_.fetched_at = clock::now();
  if (std::exchange(state_.failing, !fetched) != !fetched) {
    named_values fields{{"issuer", source_.issuer}};
    if (!fetched) fields.emplace_back("error", fetched.error().summary);
    here.log(fetched ? log::level::info : log::level::error,
             fetched ? "fetched the issuer's keys again" : "cannot fetch the issuer's keys",
             nullptr, std::move(fields));
  }
  if (fetched) state_.keys = std::make_shared<const crypto::jwk_set>(std::move(*fetched));
}

future<result<std::string>> issuer_keys::discover(net::http_pool& pool,
                                                  const plugin::host& here) const {
  const auto& issuer = source_.issuer;
  auto getting = get_json(
      pool,
      issuer.substr(0, issuer.find_last_not_of('/') + 1) + "/.well-known/openid-configuration",
      here);
  const auto document = co_await getting;
  if (!document) co_return fail(document.error());
  const auto* named = document->find("issuer");
  if (named == nullptr || named->text() != issuer) {
    co_return fail(fault::delivery,
                   fmt::format("the provider calls itself \"{}\"; issuer must match",
                               named != nullptr ? named->text() : ""));
  }
  const auto* address = document->find("jwks_uri");
  const auto url = net::parse_url(address != nullptr ? address->text() : "");
  if (!url || (!url->server.secure && net::parse_url(issuer)->server.secure)) {
    co_return fail(fault::delivery, "the provider's jwks_uri is missing, or is not https");
  }
  co_return std::string{address->text()};
}

future<result<crypto::jwk_set>> issuer_keys::fetch(const plugin::host& here) const {
  net::http_pool pool{here.loop, tls_, *here.pipeline.policy};
  result<std::string> address = source_.jwks_url;
  if (address->empty()) address = co_await discover(pool, here);
  if (!address) co_return fail(std::move(address.error()));
  auto getting = get_json(pool, *address, here);
  const auto document = co_await getting;
  if (!document) co_return fail(document.error());
  auto keys =
      co_await compute(here.loop, true, [&] { return crypto::jwk_set::from_json(*document); });
  if (!keys) keys.error().summary.insert(0, "the key set cannot be used: ");
  co_return keys;
}

}  // namespace eddy::guards
