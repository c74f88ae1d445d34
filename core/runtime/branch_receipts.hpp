#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "core/message/backlog_entry.hpp"
#include "core/plugin/output.hpp"
#include "core/runtime/batch_results.hpp"

/// How hosts use `receipts`, so that a retry repeats only the branches that failed.
namespace eddy::plugin {

/// Stands between an output and its children, and gives each child its own receipts. If the output
/// copies or routes messages, a child is not sent what it already has.
class receipt_filter final : public child_outputs {
 public:
  receipt_filter(const output& parent, const identity& id, child_outputs& children);

  future<outcome> send(std::size_t child, delivery job) override;

 private:
  future<outcome> send_missing(std::size_t child, delivery job);

  child_outputs& children_;
  bool has_branches_;
  bool skips_delivered_;
  const identity& id_;
  /// For each child, whether an earlier one leads to the same output. Empty without a fan-out.
  std::vector<bool> overlaps_;
};

/// For each branch of a `branch_list`, the messages that it lacked at first. Empty if the messages
/// are in no backlog.
using issued_receipts = std::vector<positions>;

/// The branches of the fan-outs in and below an output. It copies their receipts to and from a
/// backlog's record of what is delivered, since receipts last only while a delivery is in memory.
class branch_list {
 public:
  branch_list() = default;
  /// `keeper` is the component that keeps the receipts.
  branch_list(const output& top, const identity& keeper);

  bool empty() const { return branches_.empty(); }

  /// Gives `job` receipts, unless a component above already keeps some, and marks in them what the
  /// job's backlog has recorded.
  issued_receipts issue(delivery& job) const;

  /// Whether some branch has all the messages.
  bool any_delivered(const receipts& held) const;

  /// Returns the `output_digest` of each branch that has the message at `position`.
  std::vector<std::string> delivered_to(const receipts& held, std::size_t position) const;

  /// Tells the backlog which branches have got which of the job's messages since `issue`.
  void save(const delivery& job, const issued_receipts& issued) const;

 private:
  struct branch {
    branch_path path;
    provenance name;
  };

  void add(const output& parent, const branch_path& path, const identity& keeper);

  std::vector<branch> branches_;
};

/// The size of a digest in a record of what is delivered.
inline constexpr std::size_t digest_bytes = 16;

/// Identifies an output by its config, which may hold secrets.
std::string output_digest(const provenance& output);

/// Gives the messages a `serial` of their own for one branch of a fan-out. Where two branches lead
/// to one output, a record that it has the first copy must not stand for the second.
void mark_as_copy(batch& messages, const identity& fan_out, std::size_t branch);

/// Whether an output gives a message to a child at most once, and needs each such child to take it.
bool skips_delivered(const output& one);

}  // namespace eddy::plugin
