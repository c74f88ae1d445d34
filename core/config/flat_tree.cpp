#include "core/config/flat_tree.hpp"

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"

namespace eddy::config {
namespace {

constexpr char end_of_kinds = '|';

void append_sized(std::string_view text, std::string& out) {
  out.append(std::to_string(text.size())).append(":").append(text);
}

void append_kinds(const node& tree, std::string& out) {
  out += static_cast<char>(tree.kind);
  for (const auto& child : tree.children) append_kinds(child, out);
}

void append_content(const node& tree, std::string& out) {
  append_sized(tree.text, out);
  for (const auto& child : tree.children) {
    append_sized(child.key, out);
    append_content(child, out);
  }
  out += ';';
}

std::string take_sized(std::string_view& content) {
  const auto size = number_from<std::size_t>(take_front(content, content.find(':'))).value_or(0);
  content.remove_prefix(1);
  return std::string{take_front(content, size)};
}

node take_node(std::string key, std::string_view& kinds, std::string_view& content) {
  node made{.kind = static_cast<node_kind>(take_front(kinds, 1).front()),
            .text = take_sized(content),
            .key = std::move(key)};
  while (!content.starts_with(';')) {
    made.children.push_back(take_node(take_sized(content), kinds, content));
  }
  content.remove_prefix(1);
  made.children.shrink_to_fit();
  return made;
}

}  // namespace

flat_tree::flat_tree(const node& tree) : key{tree.key}, key_where{tree.key_where} {
  append_kinds(tree, packed_);
  packed_ += end_of_kinds;
  append_content(tree, packed_);
  packed_.shrink_to_fit();
}

node flat_tree::expand() const {
  std::string_view kinds = packed_;
  auto content = kinds.substr(kinds.find(end_of_kinds) + 1);
  return take_node(key, kinds, content);
}

void flat_tree::append_to(std::string& out) const {
  append_sized(key, out);
  out.append(packed_, packed_.find(end_of_kinds) + 1);
}

}  // namespace eddy::config
