#include "plugins/lib/compare/shadow.hpp"

#include "core/message/exchange_state.hpp"
#include "core/telemetry/log.hpp"
#include "plugins/lib/compare/live_response.hpp"
#include "plugins/lib/tap/recorded_body.hpp"

namespace eddy::compare {
namespace {

constexpr metrics::family compared{"eddy_mirror_compared_total", metrics::kind::counter,
                                   "Copies whose response was to be compared, by result."};
constexpr metrics::family unreported{"eddy_mirror_unreported_total", metrics::kind::counter,
                                     "Differences that the output of `compare` did not take."};

/// Returns a value for a report. A large array or object would only hide the other differences.
value brief(const value* content) {
  constexpr std::size_t largest = 2048;
  if (content == nullptr) return {};
  return content->weight() <= largest ? *content : value{"(too large to show)"};
}

value report_of(const archive::record& original, const std::string& endpoint,
                const differences& found) {
  constexpr std::size_t max_listed = 100;
  value::array listed;
  for (const auto& [which, places] : found) {
    if (listed.size() == max_listed) break;
    const auto& place = places.front();
    listed.emplace_back(value::object{{"actual", brief(place.actual)},
                                      {"change", which.text()},
                                      {"expected", brief(place.expected)},
                                      {"field", which.field}});
  }
  return value::object{{"differences", std::move(listed)},
                       {"endpoint", endpoint},
                       {"id", original.id()},
                       {"method", original.method()},
                       {"target", original.target()},
                       {"time", original["time"]},
                       {"version", 1}};
}

tap::observation observation_of(const metadata& keys) {
  message request{"", keys};
  return {.request = request, .request_body = {request.body()}, .time = log::time_now()};
}

/// Returns the credentials that the caller sent, and those that the pipeline has set.
redaction::known_secrets secrets_of(const metadata& keys) {
  const auto& sent = keys.origin()->request;
  const auto& names = keys.policy().credentials;
  auto secrets = sent ? secrets_in(sent->headers, sent->target, names) : secrets_in({}, {}, names);
  for (const auto& entry : keys.edited() ? keys.entries() : std::span<const meta_entry>{}) {
    if (entry.source == meta_source::pipeline)
      secrets.add_header(entry.key, to_text(entry.content), names);
  }
  return secrets;
}

/// Copies the start of a body, so that a slow candidate holds none of the callers' memory.
tap::capture copy_of(const tap::capture& body, std::size_t keep, memory_account account) {
  auto copy = std::make_shared<payload>(body.seen->bytes.substr(0, keep), body.seen->content_type,
                                        body.seen->content_encoding);
  copy->memory = account.take(copy->bytes.size());
  copy->trailers = body.seen->trailers;
  return {std::move(copy), body.size, body.size_known};
}

}  // namespace

void shadow_settings::describe(config::spec<shadow_settings>& spec) {
  using self = shadow_settings;
  spec.field("output", &self::output,
             "Gets a report of each request whose responses differ. Without it, there are only "
             "metrics.");
  spec.field("baseline", &self::baseline,
             "Gets a second copy, for the current version of the service. What differs between "
             "its response and the caller's is noise.");
  spec.field("headers", &self::headers, "The headers to compare, besides `Content-Type`.");
  spec.field("ignore", &self::ignore, "The fields to leave out, such as `items[].updated`.");
  spec.field("ignore_order", &self::ignore_order, "Takes the order of every array for noise.");
  spec.include<tap::record_options>();
  spec.require("baseline", "compare needs a response; set propagate_response: true",
               [](const self& s) { return !s.baseline || plugin::responds(*s.baseline); });
  spec.check("", [](const self& s) -> std::optional<std::string> {
    try {
      std::ignore = rules{s.headers, s.ignore, s.ignore_order};
      return std::nullopt;
    } catch (const std::invalid_argument& wrong) {
      return wrong.what();
    }
  });
}

std::vector<const plugin::output_plan*> shadow_settings::outputs() const {
  std::vector<const plugin::output_plan*> all;
  if (output) all.push_back(&*output);
  if (baseline) all.push_back(&*baseline);
  return all;
}

shared_comparison::shared_comparison(const shadow_settings& settings)
    : rules_{settings.headers, settings.ignore, settings.ignore_order},
      for_records_{tap::settings_of(settings)} {}

auto shared_comparison::judge(std::span<const tap::observation> seen) -> verdict {
  constexpr std::size_t max_changes_known = 100'000;
  const auto secrets = secrets_of(seen[0].request.meta);
  const auto reply_at = [&](std::size_t index) {
    return reply_of(seen[index], for_records_, rules_.headers, secrets);
  };
  trial responses{reply_at(0), reply_at(1)};
  if (seen.size() > 2) responses.control = reply_at(2);
  if (!responses.expected.responded || (responses.control && !responses.control->responded))
    return {};

  auto request_only = seen[0];
  request_only.status = 0;
  const auto original = record_of(request_only, for_records_);
  const std::lock_guard lock{mutex_};
  if (changes_known_ > max_changes_known) {
    noise_.clear();
    changes_known_ = 0;
  }
  const auto endpoint = endpoints_.name(original.method(), original.path());
  auto& noise = noise_[endpoint];
  changes_known_ += noise.empty() ? 1 : 0;
  changes_known_ -= noise.size();
  auto found = noise.add(responses, rules_);
  changes_known_ += noise.size();
  std::erase_if(found, [&](const auto& entry) { return noise.regressions(entry.first) == 0; });
  if (!found.empty()) return {result::different, report_of(original, endpoint, found)};
  return {responses.expected.body_form == reply::form::unreadable ? result::same_head
                                                                  : result::same};
}

struct shadow::trial {
  /// What the caller got, what the candidate gave, and perhaps what the baseline gave.
  std::vector<tap::observation> seen;
  /// Both are null if the copy was never sent.
  std::shared_ptr<const exchange> origin;
  std::shared_ptr<void> slot;
};

shadow::shadow(const shadow_settings& settings, std::shared_ptr<shared_comparison> shared,
               const plugin::output_host& here)
    : shared_{std::move(shared)},
      host_{here},
      bytes_to_keep_{tap::bytes_to_read(settings.max_body)},
      unreported_{here.meter(unreported)} {
  for (const auto* name : {"skipped", "same", "same_head", "different"}) {
    results_.push_back(here.meter(compared, {{"result", name}}));
  }
  if (settings.output) report_child_ = 1;
  if (settings.baseline) baseline_child_ = settings.outputs().size();
}

auto shadow::begin(const delivery& original, const message& copy) -> std::shared_ptr<trial> {
  const auto& origin = *original.origin;
  if (!origin.caller_waits() || original.messages.size() != 1) {
    results_.front().add();
    return nullptr;
  }
  // The copy's exchange keeps the pipeline, and so this object, alive until the task has run.
  const auto conclude_here = [this](trial* done) {
    host_.loop.post([this, done] { conclude(std::unique_ptr<trial>{done}); });
  };
  std::shared_ptr<trial> responses{new trial, conclude_here};
  responses->seen.assign(baseline_child_ ? 3 : 2, observation_of(copy.meta));
  copy.meta.origin()->tapped = true;
  origin.state().observers.add([responses, keep = bytes_to_keep_, &origin](http_response& sent) {
    auto& own = responses->seen.front();
    own.status = sent.status;
    own.response_headers = sent.headers;
    own.response_body = unread_body(own.request.meta);
    if (!sent.body || is_endless(sent.status, sent.body->content_type)) return;
    if (!sent.body->stream) {
      own.response_body = copy_of({sent.body, sent.body->bytes.size()}, keep, own.request.meta);
      return;
    }
    const auto captured = std::make_shared<tap::capture>();
    sent.body =
        tap::watch(sent.body, keep, captured, origin, [=](const std::optional<error>& failure) {
          auto& whole = responses->seen.front();
          if (!failure) whole.response_body = copy_of(*captured, keep, whole.request.meta);
          return ready_future<result<void>>({});
        });
  });
  return responses;
}

future<outcome> shadow::send(std::shared_ptr<trial> responses, delivery copy,
                             std::shared_ptr<void> slot) {
  responses->origin = copy.origin;
  responses->slot = std::move(slot);
  std::optional<future<outcome>> controlling;
  if (baseline_child_) controlling = call(*baseline_child_, copy, responses->seen[2]);
  auto calling = call(0, std::move(copy), responses->seen[1]);
  auto ended = co_await calling;
  if (controlling) co_await *controlling;
  co_return ended;
}

future<outcome> shadow::call(std::size_t child, delivery copy, tap::observation& into) const {
  const auto deadline = copy.origin->deadline.load();
  auto sending = host_.children.send(child, std::move(copy));
  auto ended = co_await sending;
  if (!ended.answer) {
    into.failure = ended.failure;
    co_return ended;
  }
  auto answer = *std::exchange(ended.answer, std::nullopt);
  http_response received{answer.proxied() ? answer.status : 200, std::move(answer.headers),
                         answer.body()};
  auto reading = read_body(received, bytes_to_keep_, deadline, host_.loop, into.request.meta);
  auto body = co_await reading;
  observe(std::move(received), std::move(body), into);
  if (!ended.failure) ended.failure = into.failure;
  co_return ended;
}

detached shadow::conclude(std::unique_ptr<trial> responses) {
  shared_comparison::verdict judged;
  try {
    if (responses->origin) {
      judged = co_await compute(host_.loop, true, [&] { return shared_->judge(responses->seen); });
    }
  } catch (const std::exception& thrown) {
    host_.log(log::level::error, "cannot compare responses", responses->origin.get(),
              {{"error", thrown.what()}});
  }
  results_.at(static_cast<std::size_t>(judged.found)).add();
  if (judged.report.is_null() || !report_child_) co_return;

  // The copy's own deadline may have passed, and its request must not become the report's headers.
  const auto& copy = *responses->origin;
  const auto origin = std::make_shared<exchange>();
  origin->id = copy.id;
  origin->policy = copy.policy;
  origin->from = sender::mirror;
  origin->deadline = from_now(std::chrono::seconds{30});
  origin->unfinished = copy.unfinished.take_another();
  delivery report{origin};
  report.messages.emplace_back("", metadata{origin}).set_json(std::move(judged.report));
  auto sending = host_.children.send(*report_child_, std::move(report));
  const auto ended = co_await sending;
  if (ended.failure) unreported_.add();
}

}  // namespace eddy::compare
