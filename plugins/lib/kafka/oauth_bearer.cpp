#include "plugins/lib/kafka/oauth_bearer.hpp"

#include <array>

#include <librdkafka/rdkafka.h>

#include "core/value/json.hpp"
#include "core/value/member_of.hpp"
#include "net/http/http_pool.hpp"
#include "net/loop/event_loop.hpp"
#include "plugins/lib/fields/tls_settings.hpp"

namespace eddy::kafka {
namespace {

using namespace std::chrono_literals;
using fetched_token = http::token_source::token;

/// Destroying the handle waits for a request in progress.
constexpr duration token_timeout = 5s;
/// For a token that states no expiry.
constexpr duration longest_token_life = 1h;

value array_of(const auto& texts) { return value::array{texts.begin(), texts.end()}; }

http::oauth2_settings oauth2_in(const value& settings) {
  http::oauth2_settings made{true, std::string{member_of(settings, "client_key").text()},
                             std::string{member_of(settings, "client_secret").text()},
                             std::string{member_of(settings, "token_url").text()}};
  for (const auto& scope : settings.find("scopes")->items()) made.scopes.emplace_back(scope.text());
  for (const auto& param : settings.find("endpoint_params")->members()) {
    auto& list = made.endpoint_params.emplace_back(param.key(), config::node{}).second;
    for (const auto& one : param.content.items()) {
      list.children.push_back(config::text_entry({}, std::string{one.text()}));
    }
  }
  return made;
}

detached fetch_on(net::event_loop& loop, const http::oauth2_settings& settings,
                  const net::tls_context& tls, fetched_token& out) {
  net::http_pool pool{loop, tls, pipeline_policy::defaults()};
  http::token_source source;
  auto fetching = source.fetch(settings, pool, loop, from_now(token_timeout));
  out = co_await fetching;
  loop.stop();
}

fetched_token fetch_token(const http::oauth2_settings& settings) {
  const auto tls = fields::tls_settings{}.client_context();
  net::thread_pool helper{1};
  net::event_loop loop{helper, helper};
  fetched_token fetched;
  loop.post([&] { fetch_on(loop, settings, tls, fetched); });
  loop.run();
  helper.join();
  return fetched;
}

result<void> set_token(rd_kafka_t* handle, const value& settings) {
  std::string token{member_of(settings, "token").text()};
  auto life = longest_token_life;
  if (token.empty()) {
    const auto fetched = fetch_token(oauth2_in(settings));
    if (!fetched.authorization) return fail(fetched.authorization.error());
    token = fetched.authorization->substr(fetched.authorization->find(' ') + 1);
    life = std::min<duration>(life, fetched.fresh_until - clock::now());
  }
  std::vector<std::string> texts;
  for (const auto& one : settings.find("extensions")->items()) texts.emplace_back(one.text());
  std::vector<const char*> extensions;
  extensions.reserve(texts.size());
  for (const auto& one : texts) extensions.push_back(one.c_str());

  const auto expiry = std::chrono::ceil<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch() + life);
  std::array<char, 512> why{};
  const auto code =
      rd_kafka_oauthbearer_set_token(handle, token.c_str(), expiry.count(), "", extensions.data(),
                                     extensions.size(), why.data(), why.size());
  return code == RD_KAFKA_RESP_ERR_NO_ERROR ? result<void>{} : fail(fault::delivery, why.data());
}

}  // namespace

std::string bearer_settings::encode() const {
  value::object params;
  for (const auto& [name, given] : oauth2.endpoint_params) {
    std::vector<std::string> contents;
    if (given.is_scalar()) contents.push_back(given.text);
    for (const auto& item : given.children) contents.push_back(item.text);
    params.emplace_back(name, array_of(contents));
  }
  std::vector<std::string> pairs;
  for (const auto& [name, content] : extensions) pairs.insert(pairs.end(), {name, content});
  return json::write(value::object{{"token", token},
                                   {"extensions", array_of(pairs)},
                                   {"client_key", oauth2.client_key},
                                   {"client_secret", oauth2.client_secret},
                                   {"token_url", oauth2.token_url},
                                   {"scopes", array_of(oauth2.scopes)},
                                   {"endpoint_params", std::move(params)}});
}

void refresh_token(rd_kafka_s* handle, const char* encoded, void* /*opaque*/) {
  // An exception must not pass through librdkafka.
  try {
    const auto set = json::parse(encoded, json::depth_ceiling).and_then([&](const value& settings) {
      return set_token(handle, settings);
    });
    if (!set) rd_kafka_oauthbearer_set_token_failure(handle, set.error().summary.c_str());
  } catch (const std::exception& thrown) {
    rd_kafka_oauthbearer_set_token_failure(handle, thrown.what());
  }
}

}  // namespace eddy::kafka
