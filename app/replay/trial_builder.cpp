#include "app/replay/trial_builder.hpp"

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "plugins/lib/compare/live_response.hpp"

namespace eddy::app {
namespace {

/// Makes a service's links to itself equal to those in the recording.
void add_host_alias(std::string_view own, std::string_view recorded, named_values& replaced) {
  if (recorded.empty() || own == recorded) return;
  // Without a port, a host's name may be an ordinary word.
  const std::string_view before = own.find(':') == std::string_view::npos ? "//" : "";
  const auto from = concatenate({before, own});
  const auto to = concatenate({before, recorded});
  replaced.emplace_back(from, to);
  replaced.emplace_back(percent_encode(from), percent_encode(to));
}

}  // namespace

bool shows_noise(const archive::record& stored) {
  return stored.status() != 0 && stored["error"].is_null() && stored.response().body_is_whole();
}

trial_builder::trial_builder(const std::vector<std::string>& hidden) {
  if (hidden.empty()) return;
  const auto paths = std::make_shared<redaction::field_paths>();
  for (const auto& path : hidden) paths->add(path);
  settings_.redaction.fields = paths;
}

compare::trial trial_builder::trial_of(const std::string& endpoint, const planned_request& sent,
                                       const live_responses& live, const compare::rules& how) {
  const auto& stored = sent.stored.value();
  const auto secrets = compare::secrets_in(sent.request->headers, sent.request->target,
                                           pipeline_policy::defaults().credentials);
  auto recorded = compare::reply::of(stored, how.headers, secrets);
  learned_.apply(endpoint, recorded, settings_.redaction);
  const auto reply_from = [&](const live_responses::from& one) {
    named_values replaced;
    add_host_alias(one.authority, stored.request().header("Host"), replaced);
    return compare::reply_of(one.seen, settings_, how.headers, secrets, replaced);
  };
  auto actual = reply_from(live.candidate);
  auto expected = live.baseline ? std::optional{reply_from(*live.baseline)} : std::nullopt;
  // A tap that masks nothing in bodies has recorded a malformed one as it was.
  using form = compare::reply::form;
  if (recorded.body_form == form::text && expected.value_or(actual).body_form == form::digest) {
    recorded.set_digest_of(stored.response().body().value_or(""));
  }
  if (expected) {
    return {std::move(*expected), std::move(actual),
            live.baseline_again ? reply_from(*live.baseline_again) : std::move(recorded)};
  }
  // An error in the record is eddy's own response, and not the service's.
  recorded.responded &= stored["error"].is_null();
  return {std::move(recorded), std::move(actual)};
}

std::set<const value*> trial_builder::withheld(const archive::record& stored,
                                               const compare::trial& responses,
                                               const compare::rules& how) const {
  const auto recorded = compare::reply::of(stored, how.headers, redaction::known_secrets{});
  auto values = learned_.withheld(responses.expected, recorded);
  values.merge(learned_.withheld(responses.actual, recorded));
  return values;
}

}  // namespace eddy::app
