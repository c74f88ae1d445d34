#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/config/expander.hpp"
#include "core/config/node.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {

/// An error after which the rest of the document cannot be read.
struct malformed_yaml : std::runtime_error {
  malformed_yaml(const position& where, const std::string& message)
      : std::runtime_error{message}, line{where.line}, column{where.column} {}

  std::uint32_t line;
  std::uint32_t column;
};

/// Assembles a parser's events into a tree. Resolves aliases, applies merge keys, reports repeated
/// keys and limits the tree's size. Throws `malformed_yaml`.
class tree_builder {
 public:
  /// An anchor's name, or empty for none. Its text must outlive the builder.
  using anchor = std::string_view;

  explicit tree_builder(diagnostics& problems) : problems_{&problems} {}

  void open(node_kind kind, const position& where, bool flow, anchor name);
  void close();
  void add(leaf scalar, anchor name);
  void add_alias(anchor name, const position& where);

  /// Returns the role of the next scalar.
  scalar_role next_role() const;
  bool in_flow() const { return !open_.empty() && open_.back().flow; }

  node take_root() { return std::move(root_); }

 private:
  struct frame {
    node value;
    bool flow = false;
    anchor name;
    /// The key that waits for its value.
    std::optional<node> key;
    /// Each key's index in `value.children`, and whether a merge key put it there.
    struct slot {
      std::size_t index;
      bool merged;
    };
    std::unordered_map<std::string, slot> slots;
  };

  void attach(node value);
  void add_entry(frame& map, node entry, bool merged);
  void merge(frame& map, node source);
  void define_anchor(anchor name, const node& value);
  void count_against_limits(const node& value, std::size_t depth, const position& where);
  std::string path_to(std::string_view key) const;

  diagnostics* problems_;
  std::vector<frame> open_;
  std::unordered_map<anchor, node> anchors_;
  node root_;
  std::size_t nodes_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace eddy::config
