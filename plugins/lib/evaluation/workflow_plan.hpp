#pragma once

#include <string>
#include <utility>
#include <vector>

#include "plugins/lib/evaluation/branch.hpp"

namespace eddy::evaluation {

using named_branch = std::pair<std::string, branch>;

/// The name of a branch in a `workflow`. Unless the workflow has such a branch itself, it is the
/// label of a resource.
struct branch_name {
  std::string text;
  /// Null unless a `branch` resource has this label.
  std::shared_ptr<const branch> resource;
};

/// The fields of a `workflow` that say which branches it has, and in which order they run.
struct workflow_plan {
  std::vector<named_branch> branches;
  std::vector<branch_name> branch_resources;
  std::vector<std::vector<branch_name>> order;

  static void describe(config::spec<workflow_plan>& spec);

  /// The branches of one tier run at the same time.
  using tiers = std::vector<std::vector<named_branch>>;

 protected:
  /// Set while the fields are checked.
  mutable tiers tiers_;

 private:
  /// Fails with what is wrong with the fields.
  tl::expected<tiers, std::string> arrange() const;
};

}  // namespace eddy::evaluation

template <>
struct eddy::config::codec<eddy::evaluation::branch_name> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, evaluation::branch_name& out, context& ctx);
};
