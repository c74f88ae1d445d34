#pragma once

#include <cstddef>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/config/diagnostics.hpp"
#include "core/config/node.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {

/// A problem after which the rest of the document cannot be read.
struct malformed_yaml : std::runtime_error {
  malformed_yaml(const position& where, const std::string& message)
      : std::runtime_error{message}, line{where.line}, column{where.column} {}

  std::uint32_t line;
  std::uint32_t column;
};

/// Assembles a parser's events into a tree, and does what yaml-cpp leaves undone: it applies merge
/// keys, reports repeated keys and bounds what aliases expand to. Throws `malformed_yaml`.
class tree_builder {
 public:
  /// The parser's number for an anchor; 0 is none.
  using anchor = std::size_t;

  explicit tree_builder(diagnostics& problems) : problems_{&problems} {}

  void open(node_kind kind, const position& where, bool flow, anchor name);
  void close();
  void add(scalar_filter::outcome leaf, anchor name);
  void add_alias(anchor name, const position& where);

  /// What a scalar would be if it came next.
  scalar_role next_role() const;
  /// The innermost `[` or `{` that is still open.
  const node* open_flow_collection() const;

  node take_root() { return std::move(root_); }

 private:
  struct frame {
    node value;
    bool flow = false;
    anchor name = 0;
    /// The key that waits for its value.
    std::optional<node> key;
    /// Each key's index in `value.children`, and whether a merge key put it there.
    struct slot {
      std::size_t index;
      bool merged;
    };
    std::unordered_map<std::string, slot> slots;
  };

  void place(node value);
  void add_entry(frame& map, node entry, bool merged);
  void merge(frame& map, node source);
  void remember(anchor name, const node& value);
  void charge(const node& value, std::size_t depth, const position& where);
  std::string path_to(std::string_view key) const;

  diagnostics* problems_;
  std::vector<frame> open_;
  std::unordered_map<anchor, node> anchors_;
  node root_;
  std::size_t nodes_ = 0;
  std::size_t text_bytes_ = 0;
};

}  // namespace eddy::config
