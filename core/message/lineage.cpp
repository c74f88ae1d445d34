#include "core/message/lineage.hpp"

#include <algorithm>

namespace eddy {

lineage::lineage(batch& sent) : parents_(sent.size()) {
  for (std::uint32_t i = 0; i < sent.size(); ++i) parents_[i] = sent[i].family = i;
}

void lineage::join(const batch& messages) {
  for (const auto& one : messages) {
    if (!knows(one)) return join_all();
    parents_[name_of(one.family)] = name_of(messages.front().family);
  }
}

void lineage::join_all() { std::ranges::fill(parents_, 0); }

std::vector<std::size_t> lineage::resolve(std::vector<batch>& made) {
  // A message that a processor built anew may stand for any that was sent.
  const auto is_traced = [&](const batch& all) {
    return std::ranges::all_of(all, [&](const message& one) { return knows(one); });
  };
  if (!std::ranges::all_of(made, is_traced)) join_all();
  for (auto& all : made) {
    for (auto& one : all) one.family = name_of(knows(one) ? one.family : 0);
  }
  std::vector<std::size_t> families(parents_.size());
  for (std::uint32_t i = 0; i < families.size(); ++i) families[i] = name_of(i);
  return families;
}

std::uint32_t lineage::name_of(std::uint32_t position) {
  while (parents_[position] != position) {
    parents_[position] = parents_[parents_[position]];
    position = parents_[position];
  }
  return position;
}

}  // namespace eddy
