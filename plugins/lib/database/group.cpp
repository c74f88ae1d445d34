#include "plugins/lib/database/group.hpp"

#include <algorithm>

#include "core/async/pause.hpp"
#include "plugins/lib/evaluation/arguments.hpp"
#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::database {
namespace {

using query_span = std::span<query* const>;

result<value> arguments_for(const bloblang::mapping& mapping, const batch& messages,
                            std::size_t index) {
  // An errored message, such as one whose redaction failed, must not be sent.
  if (has_unhandled_error(messages[index])) return fail(*messages[index].error);
  return evaluation::arguments_of(mapping, messages, index);
}

void evaluate_arguments(request& one, const bloblang::mapping& mapping) {
  if (one.job->origin->abandoned()) return one.fail_all(abandoned_error(*one.job->origin));
  const bloblang::batch_memo memo;
  for (std::size_t i = 0; i < one.queries.size(); ++i) {
    one.queries[i].subject = &one.job->messages[i];
    auto made = arguments_for(mapping, one.job->messages, i);
    if (made) {
      one.queries[i].arguments = std::move(*made);
    } else if (one.atomic) {
      return one.fail_all(made.error());
    } else {
      one.queries[i].rows = fail(std::move(made.error()));
    }
  }
}

void record_failure(query_span queries, const error& cause) {
  for (auto* one : queries) one->rows = fail(cause);
}

/// Commits `units` in as few transactions as their bad rows allow. The units' queries are adjacent.
/// `stop` is the temporary failure, once there has been one.
void commit_together(std::span<const transaction> units, const transaction_runner& run,
                     std::optional<error>& stop) {
  transaction joined{{units.front().queries.data(), std::to_address(units.back().queries.end())},
                     units.front().submitted};
  if (stop) return record_failure(joined.queries, *stop);
  run({&joined, 1});
  if (!joined.failure) return;
  if (!joined.failure->permanent()) stop = joined.failure;
  if (stop || units.size() == 1) return record_failure(joined.queries, *joined.failure);
  commit_together(units.first(units.size() / 2), run, stop);
  commit_together(units.subspan(units.size() / 2), run, stop);
}

}  // namespace

void request::fail_all(const error& cause) {
  for (auto& one : queries) one.rows = fail(cause);
}

void run_group(std::span<request* const> group, const statement& what,
               const transaction_runner& run) {
  const bloblang::scoped_change may_wait{bloblang::thread_blocking_mode,
                                         bloblang::blocking_mode::allowed};
  const auto start = clock::now();
  std::size_t count = 0;
  for (const auto* one : group) count += one->queries.size();
  // The units point into this, so it must not grow beyond what is reserved.
  std::vector<query*> ready;
  ready.reserve(count);
  std::vector<transaction> units;
  for (auto* one : group) {
    evaluate_arguments(*one, what.arguments);
    for (auto& own : one->queries) {
      if (!own.rows) continue;
      ready.push_back(&own);
      if (!one->atomic) units.push_back({query_span{ready}.last(1), start});
    }
    if (one->atomic && !one->queries.empty() && one->queries.front().rows) {
      units.push_back({query_span{ready}.last(one->queries.size()), start});
    }
  }
  if (units.empty()) return;
  if (what.shares_commits) {
    std::optional<error> stop;
    return commit_together(units, run, stop);
  }
  run(units);
  for (const auto& unit : units) {
    if (unit.failure) record_failure(unit.queries, *unit.failure);
  }
}

}  // namespace eddy::database
