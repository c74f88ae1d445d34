#include <algorithm>

#include "core/http/multipart.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/fields/redaction.hpp"

namespace eddy::processors {
namespace {

struct redact final : plugin::processor, fields::redaction_settings {
  bool credentials = false;
  redaction::rules compiled;

  static void describe(plugin::spec<redact>& spec) {
    spec.name("redact").summary(
        "Hides chosen values in each body, and leaves every other byte as it was. See "
        "[redaction](redaction.md).");
    spec.include<redaction_settings>();
    spec.field("credentials", &redact::credentials,
               "Adds every field that is named like a [credential](delivery.md#credentials).");
    spec.require(
        "", "nothing would be hidden; add fields, patterns or credentials: true",
        [](const redact& r) { return r.credentials || !r.fields.empty() || !r.patterns.empty(); });
    spec.example({.config = "{fields: [ssn, card.number]}",
                  .input = R"({"user": {"SSN": 123}, "card": {"number": "4111", "fee": 1.50}})",
                  .output = R"({"user": {"SSN": "***"}, "card": {"number": "***", "fee": 1.50}})"});
  }

  void post_parse(const plugin::parse_state& /*whole*/) { compiled = compile(); }

  plugin::processor_traits traits() const override {
    return {.per_message = true, .body_only = true, .opens_on_demand = true};
  }

  /// Splitting a multipart body and joining it again would change its other bytes.
  plugin::body_use needs() const override { return plugin::body_use::whole; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    std::optional<error> unreadable;
    auto converting =
        content::convert_each(job, here, heavy(job.messages), [&](const message& one, batch& out) {
          return hide_in(one, out, job.messages).map_error([&](error cause) {
            unreadable = content::attribute_fault(cause, one);
            return cause;
          });
        });
    co_await converting;
    // If outputs accept errored messages, fail the delivery, or the unredacted body would be sent.
    if (unreadable && !job.origin->policy->reject_errored) co_return fail(std::move(*unreadable));
    co_return result<void>{};
  }

  result<void> hide_in(const message& one, batch& out, const batch& all) const {
    const auto& policy = one.meta.policy();
    const redaction::redactor redactor{compiled, credentials ? &policy.credentials : nullptr,
                                       policy.limits};
    const auto name = multipart::part_name(one);
    // A multipart batch needs at least one part, so the last part is emptied instead of removed.
    const bool may_go = !out.empty() || &one != &all.back();
    if (name && action == redaction::action::remove && may_go && redactor.hides(*name)) {
      return {};
    }
    const auto bytes = one.decoded_bytes();
    if (!bytes) return fail(bytes.error());
    const auto type = one.content_type();
    auto changed = name ? redactor.part(*name, *bytes, type) : redactor.body(*bytes, type);
    if (!changed) return fail(std::move(changed.error()));

    auto& made = out.emplace_back(one);
    if (!*changed) return {};
    made.set_body(make_payload(policy, std::move(**changed), std::string{type}));
    made.rewritten = true;
    return {};
  }
};

}  // namespace

void add_redact(plugin::registry& registry) { registry.add<redact>(); }

}  // namespace eddy::processors
