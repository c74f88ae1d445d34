#include "plugins/lib/http_server/route_limit.hpp"

#include <fmt/core.h>

#include "bloblang/config.hpp"
#include "core/base/shared_by_name.hpp"
#include "core/plugin/registry.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/fields/config_value.hpp"

namespace eddy::guards {
namespace {

std::int64_t whole_seconds(duration span) {
  return std::chrono::ceil<std::chrono::seconds>(span).count();
}

/// Names a limit by its settings and by the route that it is written in, but not by that route's
/// place in the config. Its counts then outlast a reload that leaves those alone.
std::string name_of_limit(const config::node& limit, const plugin::parse_state& whole) {
  auto name = whole.pipeline_name + json::write(fields::to_value(limit));
  if (whole.reading == nullptr) return name;
  const auto& route = *whole.reading_tree;
  if (const auto* own = route.find("name")) return name + own->text;
  for (const auto* field :
       {"address", "listeners", "host", "path", "methods", "allowed_verbs", "headers"}) {
    const auto* written = route.find(field);
    name += written != nullptr ? json::write(fields::to_value(*written)) : ",";
  }
  return name;
}

}  // namespace

void route_limit::describe(config::spec<route_limit>& spec) {
  spec.field("resource", &route_limit::resource_,
             "A label in `rate_limit_resources`, in place of `count` and `interval`.");
  spec.field("count", &route_limit::count_, "The requests allowed in each interval.").min(1);
  spec.field("interval", &route_limit::interval_, "An interval starts with its first request.")
      .min(duration{std::chrono::milliseconds{1}});
  spec.field("key", &route_limit::key_, "A query. Each of its results has a count of its own.");
  spec.require("count", "is required, unless there is a resource",
               [](const route_limit& s) { return s.resource_ || s.count_; });
  spec.require("key", "cannot read the body, since the limit applies before that arrives",
               [](const route_limit& s) { return !s.key_.reads_body(); });
}

std::string route_limit::key_of(const std::shared_ptr<exchange>& call) const {
  if (key_.empty()) return {};
  const message head{std::string{}, metadata{call}};
  const auto key = key_.query({&head, 1}, 0);
  // Leaving the key out must neither escape the limit, nor use up the count of others who do.
  // The prefixes keep a key from posing as an address.
  return key && !key->is_null() ? 'k' + to_text(*key) : 'a' + call->request->remote_ip;
}

future<plugin::rate_limit::standing> route_limit::take(const plugin::guard_check& check) const {
  const auto key = key_of(check.call);
  if (resource_) return resource_->take(key, check.input.loop);
  return ready_future<plugin::rate_limit::standing>(windows_->take(key, clock::now()));
}

void route_limit::announce(const plugin::rate_limit::standing& counted,
                           header_block& headers) const {
  if (policy_header_.empty()) return;
  headers.add_trusted("RateLimit-Policy", policy_header_);
  headers.add_trusted("RateLimit", fmt::format("\"default\";r={};t={}", counted.remaining,
                                               whole_seconds(counted.reset)));
}

}  // namespace eddy::guards

bool eddy::config::codec<eddy::guards::route_limit>::read(const node& source,
                                                          guards::route_limit& out, context& ctx) {
  out = {};
  if (!source.is_map()) return config::read(source, out.resource_, ctx);
  if (!read_object(schema_of<guards::route_limit>(), source, &out, ctx)) return false;
  const auto count = out.resource_ ? out.resource_->count : out.count_.value_or(0);
  const auto interval = out.resource_ ? out.resource_->interval : out.interval_;
  if (!out.resource_) {
    out.windows_ = shared_by_name<guards::window_table>(
        guards::name_of_limit(source, *ctx.components), count, interval);
  } else if (source.find("count") != nullptr || source.find("interval") != nullptr) {
    ctx.error(source, "the resource has the count and the interval; remove them here");
    return false;
  }
  out.policy_header_ = fmt::format("\"default\";q={};w={}", count, guards::whole_seconds(interval));
  return true;
}
