#include <fmt/core.h>

#include "core/plugin/processor.hpp"
#include "core/plugin/processor_list.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"
#include "plugins/lib/evaluation/size_budget.hpp"

namespace eddy::processors {
namespace {

struct branch_processor final : plugin::processor {
  bloblang::mapping request_map;
  plugin::processor_list steps;
  bloblang::mapping result_map;

  static void describe(plugin::spec<branch_processor>& spec) {
    spec.name("branch").summary(
        "Runs processors on a request built from each message, and maps their result back onto the "
        "message. If any step fails, the message stays unchanged and is marked as errored. A "
        "message that is already errored skips the branch, except in a `catch`.");
    spec.field("request_map", &branch_processor::request_map,
               "Builds the request, starting from an empty body and the message's metadata. "
               "`deleted()` skips the branch. If unset, the request is a copy of the message.");
    spec.field("processors", &branch_processor::steps,
               "The processors to run on the requests. They must return as many messages as they "
               "get, in the same order.")
        .required()
        .not_empty();
    spec.field("result_map", &branch_processor::result_map,
               "Maps the result onto the message. `root` and `@key` refer to the message, and "
               "`this` and `metadata()` to the result. If unset, the message does not change.");
    spec.example({.config = "request_map: root = this.name\n"
                            "processors: [{mapping: 'root = content().length()'}]\n"
                            "result_map: root.letters = this",
                  .input = R"({"name":"ada"})",
                  .output = R"({"letters":3,"name":"ada"})"});
  }

  plugin::body_use needs() const override { return plugin::reading_if(reads_body()); }
  std::vector<plugin::nesting> nested() const override { return {{&steps}}; }
  void open(const plugin::host& here) override { steps.open(here); }

  bool reads_body() const {
    return request_map.empty() || request_map.reads_body() || !result_map.empty();
  }

  /// The messages that take the branch.
  struct branch_requests {
    delivery requests;
    /// For each request, the index of its message.
    std::vector<std::size_t> sources;
    evaluation::size_budget budget;
  };

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    auto& messages = job.messages;
    branch_requests taken{{job.origin}, {}, evaluation::size_budget{messages}};
    const auto ask = [&](std::size_t i, bool on_shard) {
      return taken.budget.exceeded() || add_request(taken, messages, i, on_shard, here);
    };
    auto asking = evaluation::attempt_each(here.loop, job.origin.get(),
                                           evaluation::is_heavy(messages, request_map.reads_body()),
                                           messages.size(), ask);
    auto asked = co_await asking;
    if (!asked) co_return asked;
    if (taken.budget.exceeded()) co_return fail(taken.budget.refusal());

    auto processed = co_await steps.process(taken.requests);
    if (!processed) co_return processed;
    if (taken.requests.answer) job.answer = std::move(taken.requests.answer);
    const auto results = align_results(taken, messages, here);
    if (result_map.empty()) co_return result<void>{};

    evaluation::size_budget budget{messages};
    const auto merge = [&](std::size_t n, bool on_shard) {
      const auto i = taken.sources[n];
      if (results[i].error || budget.exceeded()) return true;
      if (!apply_result(results, i, messages[i], on_shard, here)) return false;
      budget.add(messages[i]);
      return true;
    };
    auto merging =
        evaluation::attempt_each(here.loop, job.origin.get(), heavy(messages) || heavy(results),
                                 taken.sources.size(), merge);
    auto merged = co_await merging;
    if (!merged) co_return merged;
    if (budget.exceeded()) co_return fail(budget.refusal());
    co_return result<void>{};
  }

  bool add_request(branch_requests& taken, batch& messages, std::size_t index, bool on_shard,
                   const plugin::host& here) const {
    // An errored message, such as one whose redaction failed, must not reach a service.
    if (has_unhandled_error(messages[index])) return true;
    auto request = messages[index];
    if (!request_map.empty()) {
      request.set_bytes({});
      auto made = evaluation::try_mapping(request_map, messages, index, &request, on_shard);
      if (!made) return false;
      if (!*made) {
        plugin::set_error(messages[index],
                          evaluation::with_context("request mapping failed", made->error()), here);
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
    taken.requests.messages.push_back(std::move(request));
    taken.sources.push_back(index);
    return true;
  }

  /// Returns the results at the indexes of their messages. Marks a message as errored if its result
  /// is missing or errored.
  static batch align_results(branch_requests& taken, batch& messages, const plugin::host& here) {
    taken.requests.flatten();
    auto& made = taken.requests.messages;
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
    batch results(messages.size(), message{});
    for (std::size_t n = 0; n < taken.sources.size(); ++n) {
      const auto i = taken.sources[n];
      results[i] = std::move(made[n]);
      if (const auto& cause = results[i].error) {
        // The processor that failed has logged it.
        messages[i].error =
            std::make_shared<const error>(evaluation::with_context("processors failed", *cause));
        messages[i].error_routed = false;
        messages[i].meta.withhold_like(results[i].meta);
      }
    }
    return results;
  }

  bool apply_result(const batch& results, std::size_t index, message& original, bool on_shard,
                    const plugin::host& here) const {
    auto attempt = evaluation::try_mapping(result_map, results, index, &original, on_shard);
    if (!attempt) return false;
    auto& made = *attempt;
    evaluation::fail_if_body_lost(made, original);
    if (!made) {
      plugin::set_error(original, evaluation::with_context("result mapping failed", made.error()),
                        here);
    } else if (*made) {
      const bool now_raw = (*made)->rewritten && (*made)->content_type() != "application/json";
      original = std::move(**made);
      original.from_service |= now_raw && results[index].from_service;
    }
    return true;
  }
};

}  // namespace

void add_branch(plugin::registry& registry) { registry.add<branch_processor>(); }

}  // namespace eddy::processors
