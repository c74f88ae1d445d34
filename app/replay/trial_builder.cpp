#include "app/replay/judge.hpp"

#include "plugins/lib/compare/live_response.hpp"

namespace eddy::app {
namespace {

/// What an archive hides must not come to light in a report.
tap::record_settings masking_like(const compare::reply& recorded) {
  tap::record_settings settings{.max_body = max_compared_bytes};
  if (recorded.hidden.empty()) return settings;
  const auto paths = std::make_shared<redaction::field_paths>();
  for (const std::string_view field : recorded.hidden) {
    const auto dot = field.find('.');
    if (dot != std::string_view::npos && field.find_first_of("*[") == std::string_view::npos) {
      paths->add(field.substr(dot + 1));
    }
  }
  settings.redaction.fields = paths;
  return settings;
}

}  // namespace

bool shows_noise(const archive::record& stored) {
  return stored.status() != 0 && stored["error"].is_null() && stored.response().body_is_whole();
}

compare::trial trial_of(const archive::record& stored, const live_responses& live,
                        const compare::rules& how) {
  auto recorded = compare::reply::of(stored, how.headers);
  const auto settings = masking_like(recorded);
  const auto reply_of = [&](const live_responses::from& one) {
    return compare::reply::of(compare::record_of(one.seen, settings), how.headers,
                              {one.authority, stored.request().header("Host")});
  };
  if (live.baseline) {
    return {reply_of(*live.baseline), reply_of(live.candidate),
            live.baseline_again ? reply_of(*live.baseline_again) : std::move(recorded)};
  }
  // An error in the record is eddy's own response, and not the service's.
  recorded.responded &= stored["error"].is_null();
  return {std::move(recorded), reply_of(live.candidate)};
}

}  // namespace eddy::app
