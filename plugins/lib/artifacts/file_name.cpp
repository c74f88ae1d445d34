#include "plugins/lib/artifacts/file_name.hpp"

#include <algorithm>
#include <climits>
#include <random>

#include <fmt/core.h>

#include "core/encoding/utf8.hpp"

namespace eddy::artifacts {

result<file_name> file_name::parse(std::string_view text) {
  const auto refuse = [](const char* why) {
    return fail(fault::invalid, std::string{"the filename "} + why);
  };
  if (text.size() > 1024) return refuse("is longer than 1024 bytes");
  if (text.starts_with('/')) return refuse("is an absolute path, which would leave the directory");
  if (std::ranges::any_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
    return refuse("has a control character");
  }
  file_name name;
  for (std::size_t start = 0; start <= text.size(); start += name.leaf.size() + 1) {
    if (!name.leaf.empty() && name.leaf != ".") name.folders.push_back(name.leaf);
    name.leaf = text.substr(start, text.find('/', start) - start);
    if (name.leaf == "..") return refuse("has `..`, which could leave the directory");
    if (name.leaf.size() > NAME_MAX) return refuse("has a part longer than 255 bytes");
  }
  if (name.leaf.empty() || name.leaf == ".") return refuse("is empty, or names a folder");
  return name;
}

std::string file_name::text() const {
  std::string path;
  for (const auto& folder : folders) path += folder + '/';
  return path + leaf;
}

file_name file_name::with_random_suffix() const {
  thread_local std::mt19937 random{std::random_device{}()};
  constexpr std::size_t longest_extension = 16;
  const auto from = leaf.size() > longest_extension ? leaf.size() - longest_extension : 1;
  const auto dot = std::min(leaf.find('.', from), leaf.size());
  const auto ending = fmt::format("-{:08x}{}", random(), leaf.substr(dot));
  auto stem = std::min(dot, NAME_MAX - ending.size());
  // Do not truncate the name in the middle of a UTF-8 character.
  while (stem > 0 && !utf8::starts_character(leaf[stem])) --stem;
  return {folders, leaf.substr(0, stem) + ending};
}

}  // namespace eddy::artifacts
