#include "app/replay/trial_builder.hpp"

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "plugins/lib/compare/live_response.hpp"

namespace eddy::app {
namespace {

/// Returns a mask for the secret of each credential header, which a service may echo.
named_values masks_for(const header_block& headers) {
  constexpr std::size_t shortest_secret = 6;
  named_values masks;
  for (const auto& [name, content] : headers) {
    if (!pipeline_policy::defaults().credentials.masks(name, name_context::parameter)) continue;
    for (const auto item : split_list(content, ';')) {
      // This leaves out `Bearer` and a cookie's name.
      const auto start = same_header(name, "Cookie") ? item.find('=') : item.find(' ');
      const auto secret = trim(item.substr(start + 1));
      if (secret.size() >= shortest_secret) masks.emplace_back(secret, redaction::mask_text);
    }
  }
  return masks;
}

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
  auto recorded = compare::reply::of(stored, how.headers);
  learned_.apply(endpoint, recorded, settings_.redaction);
  const auto masks = masks_for(sent.request->headers);
  const auto reply_from = [&](const live_responses::from& one) {
    auto replaced = masks;
    add_host_alias(one.authority, stored.request().header("Host"), replaced);
    auto made = compare::reply_of(one.seen, settings_, how.headers, replaced);
    made.may_be_masked |= !masks.empty();
    return made;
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

}  // namespace eddy::app
