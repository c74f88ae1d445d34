#include "core/redaction/edits.hpp"

#include <algorithm>

namespace eddy::redaction {

void edits::replace(std::string_view span, std::string_view replacement) {
  const auto offset = static_cast<std::uint32_t>(span.data() - text_.data());
  if (!edits_.empty() && offset < edits_.back().offset + edits_.back().size) in_order_ = false;
  edits_.push_back({offset, static_cast<std::uint32_t>(span.size()),
                    static_cast<std::uint32_t>(replacements_.size()),
                    static_cast<std::uint32_t>(replacement.size())});
  replacements_ += replacement;
}

const std::vector<edits::edit>& edits::merged() {
  if (in_order_) return edits_;
  std::ranges::sort(edits_, [](const edit& a, const edit& b) {
    return std::tie(a.offset, b.size, a.replacement_offset) <
           std::tie(b.offset, a.size, b.replacement_offset);
  });
  auto kept = edits_.begin();
  for (auto next = kept + 1; next != edits_.end(); ++next) {
    if (next->offset >= kept->offset + kept->size) {
      *++kept = *next;
    } else {
      kept->size = std::max(kept->size, next->offset + next->size - kept->offset);
    }
  }
  edits_.erase(kept + 1, edits_.end());
  in_order_ = true;
  return edits_;
}

std::size_t edits::edited_size() {
  auto size = text_.size();
  for (const auto& one : merged()) size = size - one.size + one.replacement_size;
  return size;
}

std::optional<std::string> edits::apply() {
  if (edits_.empty()) return std::nullopt;
  std::string edited;
  edited.reserve(edited_size());
  std::size_t copied = 0;
  for (const auto& one : merged()) {
    edited.append(text_.substr(copied, one.offset - copied)).append(replacement_of(one));
    copied = one.offset + one.size;
  }
  edited.append(text_.substr(copied));
  return edited;
}

}  // namespace eddy::redaction
