#pragma once

#include <string>

#include "core/config/node.hpp"

namespace eddy::config {

/// The kinds, keys and texts of a tree, in a fraction of the memory that its nodes take.
class flat_tree {
 public:
  flat_tree() : flat_tree{node{}} {}
  explicit flat_tree(const node& tree);

  /// These two are the root's.
  std::string key;
  position key_where;

  /// Returns the tree. Its nodes have no positions.
  node expand() const;

  /// Appends the keys and texts, in a form that shows where each ends. Journals store digests of
  /// it, so it must never change.
  void append_to(std::string& out) const;

 private:
  /// Each node's kind, a separator, and then what `append_to` writes after the key.
  std::string packed_;
};

}  // namespace eddy::config
