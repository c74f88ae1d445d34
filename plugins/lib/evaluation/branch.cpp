#include "plugins/lib/evaluation/branch.hpp"

#include <fmt/core.h>

#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/size_budget.hpp"

namespace eddy::evaluation {

struct branch::requests {
  delivery job;
  /// For each request, the index of its message.
  std::vector<std::size_t> sources;
  size_budget budget;
};

void branch::describe(config::spec<branch>& spec) {
  spec.field("request_map", &branch::request_map,
             "Builds the request, starting from an empty body and the message's metadata. "
             "`deleted()` skips the branch. If unset, the request is a copy of the message.");
  spec.field("processors", &branch::steps,
             "The processors to run on the requests. They must return as many messages as they "
             "get, in the same order.")
      .required()
      .not_empty();
  spec.field("result_map", &branch::result_map,
             "Maps the result onto the message. `root` and `@key` refer to the message, and "
             "`this` and `metadata()` to the result. If unset, the message does not change.");
}

bool branch::reads_body() const {
  return request_map.empty() || request_map.reads_body() || !result_map.empty();
}

future<result<branch::results>> branch::run(delivery& job, std::vector<bool> skipped,
                                            const plugin::host& here) const {
  auto& messages = job.messages;
  requests taken{{job.origin}, {}, size_budget{messages}};
  const auto ask = [&](std::size_t i, bool on_shard) {
    if (taken.budget.exceeded() || (!skipped.empty() && skipped[i])) return true;
    return add_request(taken, messages, i, on_shard, here);
  };
  auto asking = attempt_each(here.loop, job.origin.get(),
                             is_heavy(messages, request_map.reads_body()), messages.size(), ask);
  auto asked = co_await asking;
  if (!asked) co_return fail(std::move(asked.error()));
  if (taken.budget.exceeded()) co_return fail(taken.budget.refusal());

  auto processed = co_await steps.process(taken.job);
  if (!processed) co_return fail(std::move(processed.error()));
  auto aligned = align_results(taken, messages, here);
  co_return results{std::move(taken.sources), std::move(aligned), std::move(taken.job.answer)};
}

future<result<void>> branch::merge(results& made, delivery& job, const plugin::host& here) const {
  if (made.answer) job.answer = std::move(made.answer);
  if (result_map.empty()) co_return result<void>{};
  auto& messages = job.messages;
  size_budget budget{messages};
  const auto apply = [&](std::size_t n, bool on_shard) {
    const auto i = made.sources[n];
    if (made.messages[i].error || budget.exceeded()) return true;
    if (!apply_result(made.messages, i, messages[i], on_shard, here)) return false;
    budget.add(messages[i]);
    return true;
  };
  auto merging = attempt_each(here.loop, job.origin.get(), heavy(messages) || heavy(made.messages),
                              made.sources.size(), apply);
  auto merged = co_await merging;
  if (!merged) co_return merged;
  if (budget.exceeded()) co_return fail(budget.refusal());
  co_return result<void>{};
}

bool branch::add_request(requests& taken, batch& messages, std::size_t index, bool on_shard,
                         const plugin::host& here) const {
  // An errored message, such as one whose redaction failed, must not reach a service.
  if (has_unhandled_error(messages[index])) return true;
  auto request = messages[index];
  if (!request_map.empty()) {
    request.set_bytes({});
    auto made = try_mapping(request_map, messages, index, &request, on_shard);
    if (!made) return false;
    if (!*made) {
      plugin::set_error(messages[index], with_context("request mapping failed", made->error()),
                        here);
    }
    if (!*made || !**made) return true;
    request = std::move(***made);
    if (has_unhandled_error(request)) {
      // The request was built from an errored message of the batch, so it must not be sent.
      messages[index].error = request.error;
      messages[index].error_routed = false;
      return true;
    }
    request.is_part = false;
    taken.budget.add(request);
  }
  request.error.reset();
  request.error_routed = false;
  taken.job.messages.push_back(std::move(request));
  taken.sources.push_back(index);
  return true;
}

batch branch::align_results(requests& taken, batch& messages, const plugin::host& here) {
  taken.job.flatten();
  auto& made = taken.job.messages;
  if (made.size() != taken.sources.size()) {
    // A failure that changed the count, as in `archive`, is the better explanation.
    const auto* inner = unhandled_error(made);
    const error mismatch{fault::processing,
                         fmt::format("a branch's processors made {} messages of {}", made.size(),
                                     taken.sources.size())};
    for (const auto i : std::exchange(taken.sources, {})) {
      plugin::set_error(messages[i], inner != nullptr ? *inner : mismatch, here);
    }
  }
  batch aligned(messages.size(), message{});
  for (std::size_t n = 0; n < taken.sources.size(); ++n) {
    const auto i = taken.sources[n];
    aligned[i] = std::move(made[n]);
    if (const auto& cause = aligned[i].error) {
      // The processor that failed has logged it.
      messages[i].error = std::make_shared<const error>(with_context("processors failed", *cause));
      messages[i].error_routed = false;
      messages[i].meta.withhold_like(aligned[i].meta);
    }
  }
  return aligned;
}

bool branch::apply_result(const batch& made, std::size_t index, message& original, bool on_shard,
                          const plugin::host& here) const {
  auto attempt = try_mapping(result_map, made, index, &original, on_shard);
  if (!attempt) return false;
  auto& merged = *attempt;
  fail_if_body_lost(merged, original);
  if (!merged) {
    plugin::set_error(original, with_context("result mapping failed", merged.error()), here);
  } else if (*merged) {
    const bool now_raw = (*merged)->rewritten && (*merged)->content_type() != "application/json";
    original = std::move(**merged);
    original.from_service |= now_raw && made[index].from_service;
  }
  return true;
}

}  // namespace eddy::evaluation

bool eddy::config::codec<eddy::evaluation::branch_mapping>::read(const node& source,
                                                                 evaluation::branch_mapping& out,
                                                                 context& ctx) {
  if (!codec<bloblang::mapping>::read(source, out, ctx)) return false;
  if (!out.empty()) out.text = source.text;
  return true;
}
