#pragma once

#include <string>
#include <vector>

#include "bloblang/config.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/processor_list.hpp"

namespace eddy::evaluation {

/// A mapping with its text, from which a `workflow` derives its order.
struct branch_mapping : bloblang::mapping {
  std::string text;
};

/// Runs processors on a request built from each message, and maps their result back. The two steps
/// are apart, so that a `workflow` can run several branches at once.
struct branch {
  branch_mapping request_map;
  plugin::processor_list steps;
  branch_mapping result_map;

  static void describe(config::spec<branch>& spec);

  struct results {
    /// The indexes of the messages that took the branch.
    std::vector<std::size_t> sources;
    /// The processors' results, at the indexes of their messages.
    batch messages;
    std::optional<response> answer;
  };

  bool reads_body() const;

  /// Marks each message of `job` that fails as errored, and changes nothing else. `skipped` is
  /// empty, or says for each message whether to leave it out.
  future<result<results>> run(delivery& job, std::vector<bool> skipped,
                              const plugin::host& here) const;

  /// Applies `result_map`. A message that it fails on stays unchanged, and is marked as errored.
  future<result<void>> merge(results& made, delivery& job, const plugin::host& here) const;

 private:
  struct requests;

  bool add_request(requests& taken, batch& messages, std::size_t index, bool on_shard,
                   const plugin::host& here) const;
  /// Returns the results at the indexes of their messages. Marks a message as errored if its result
  /// is missing or errored.
  static batch align_results(requests& taken, batch& messages, const plugin::host& here);
  bool apply_result(const batch& made, std::size_t index, message& original, bool on_shard,
                    const plugin::host& here) const;
};

}  // namespace eddy::evaluation

template <>
struct eddy::config::codec<eddy::evaluation::branch_mapping> {
  static value_type type() { return codec<bloblang::mapping>::type(); }
  static bool read(const node& source, evaluation::branch_mapping& out, context& ctx);
};
