#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/origin_name.hpp"

namespace eddy::config {

/// A position in a config. Lines and byte columns count from 1; line 0 is the whole file.
struct position {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  /// The flag ("-s http.address") or other file that the value came from. Empty for the main file.
  origin_name origin;

  bool operator==(const position&) const = default;
};

/// A range of a scalar's text, from `offset` on, that appears in the file byte for byte.
struct text_run {
  std::size_t offset = 0;
  std::uint32_t line = 0;
  std::uint32_t column = 0;
};

struct unset_variable {
  std::string name;
  position where;
};

enum class node_kind : std::uint8_t { null, scalar, list, map };

/// A value in a config, with aliases, merge keys and environment variables already applied.
struct node {
  node_kind kind = node_kind::null;
  /// Whether a scalar was neither quoted nor a block.
  bool plain = false;
  /// Whether the node holds a variable's value, which may be a secret and is never printed.
  bool from_environment = false;

  /// A scalar's text. A list or map read from a variable or a flag keeps its text here too, for
  /// a field that wants a string.
  std::string text;
  /// A list's items or a map's entries, in written order.
  std::vector<node> children;
  position where;

  /// The key of a map entry. In other nodes `key` is empty and `key_where` equals `where`.
  std::string key;
  position key_where;

  /// The unset variables in a scalar or in a map's keys. Their references stay as written.
  std::vector<unset_variable> unset;
  std::vector<text_run> runs;

  bool is_null() const { return kind == node_kind::null; }
  bool is_scalar() const { return kind == node_kind::scalar; }
  bool is_list() const { return kind == node_kind::list; }
  bool is_map() const { return kind == node_kind::map; }

  /// Null, or an empty string.
  bool is_blank() const { return is_null() || (is_scalar() && text.empty()); }

  /// Returns the map's entry with this key, or null.
  const node* find(std::string_view name) const;
  node* find(std::string_view name);

  /// Returns where byte `offset` of `text` was written. A variable's value maps to its reference.
  position locate(std::size_t offset) const;
};

// Builders for the parts of a config that eddy generates. Errors in them are reported at `where`.

node text_entry(std::string key, std::string text, const position& where = {});
node map_entry(std::string key, std::vector<node> fields);
/// Returns a map that holds only `entry`, which is how a component is written.
node map_of(node entry);

/// Returns the dotted path to `step` inside `path`.
std::string join_path(std::string_view path, std::string_view step);

}  // namespace eddy::config
