#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "core/plugin/output.hpp"
#include "plugins/lib/archive/endpoint_names.hpp"
#include "plugins/lib/compare/noise.hpp"
#include "plugins/lib/tap/record.hpp"
#include "plugins/lib/tap/tap_output.hpp"

/// The `compare` field of `mirror`.
namespace eddy::compare {

struct shadow_settings : tap::record_options {
  std::optional<plugin::output_plan> output;
  std::optional<plugin::output_plan> baseline;
  std::vector<std::string> headers;
  std::vector<std::string> ignore;
  bool ignore_order = false;

  static void describe(config::spec<shadow_settings>& spec);

  /// The mirror's children after its first: `output` and then `baseline`, where they are set.
  std::vector<const plugin::output_plan*> outputs() const;
};

/// What all shards have learned of the noise. Use it on a worker thread, since it takes a lock.
class shared_comparison {
 public:
  explicit shared_comparison(const shadow_settings& settings);

  enum class result : std::uint8_t { skipped, same, same_head, different };

  struct verdict {
    result found = result::skipped;
    /// A document that describes the regressions. Null if there are none.
    value report;
  };

  /// `seen` is what the caller got, what the candidate gave, and perhaps what the baseline gave.
  verdict judge(std::span<const tap::observation> seen);

 private:
  rules rules_;
  tap::record_settings for_records_;
  std::mutex mutex_;
  archive::endpoint_names endpoints_;
  std::map<std::string, noise_model> noise_;
  std::size_t changes_known_ = 0;
};

/// Gathers the responses to one shard's mirrored requests, and reports how they differ.
class shadow {
 public:
  /// One request's responses. They are compared once its last owner lets go.
  struct trial;

  shadow(const shadow_settings& settings, std::shared_ptr<shared_comparison> shared,
         const plugin::output_host& here);

  /// Arranges to see the caller's response. Returns null if `original` will have no single one.
  std::shared_ptr<trial> begin(const delivery& original, const message& copy);

  /// Sends the copy to the candidate and the baseline, and returns the candidate's outcome. `slot`
  /// is held until the comparison is done.
  future<outcome> send(std::shared_ptr<trial> responses, delivery copy, std::shared_ptr<void> slot);

 private:
  future<outcome> call(std::size_t child, delivery copy, tap::observation& into) const;
  detached conclude(std::unique_ptr<trial> responses);

  std::shared_ptr<shared_comparison> shared_;
  const plugin::output_host& host_;
  std::optional<std::size_t> report_child_;
  std::optional<std::size_t> baseline_child_;
  std::size_t bytes_to_keep_;
  /// For each `shared_comparison::result`.
  std::vector<metrics::meter> results_;
  metrics::meter unreported_;
};

}  // namespace eddy::compare
