#include "core/runtime/branch_receipts.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>
#include <xxhash.h>

#include "core/crypto/hashing.hpp"

namespace eddy::plugin {
namespace {

void collect_digests(const output_plan& top, std::set<std::string>& digests) {
  // Outputs with one digest have the same children.
  if (top.source && !digests.insert(output_digest(*top.source)).second) return;
  for (const auto* child : top.prototype->children()) collect_digests(*child, digests);
}

/// Only such branches mark their copies, so that a backlog's records of the others stay valid when
/// branches are added or moved.
std::vector<bool> overlapping_children(const output& parent) {
  std::vector<bool> overlaps;
  const auto traits = parent.traits();
  if (traits.picks_one || !(traits.fans_out || traits.routes)) return overlaps;
  std::set<std::string> earlier;
  for (const auto* child : parent.children()) {
    std::set<std::string> own;
    collect_digests(*child, own);
    // This leaves in `own` what was in both.
    earlier.merge(own);
    overlaps.push_back(!own.empty());
  }
  return overlaps;
}

}  // namespace

bool skips_delivered(const output& one) {
  const auto traits = one.traits();
  return (traits.copies_to_all || traits.routes) && one.children().size() > 1;
}

void mark_as_copy(batch& messages, const identity& fan_out, std::size_t branch) {
  const auto mark = XXH3_64bits_withSeed(fan_out.path.data(), fan_out.path.size(), branch);
  for (auto& one : messages) one.serial += mark;
}

std::string output_digest(const provenance& output) {
  std::string text;
  output.written.append_to(text);
  return std::string{crypto::fingerprint{text}.bytes().substr(0, digest_bytes)};
}

receipt_filter::receipt_filter(const output& parent, const identity& id, child_outputs& children)
    : children_{children},
      has_branches_{parent.children().size() > 1},
      skips_delivered_{skips_delivered(parent)},
      id_{id},
      overlaps_{overlapping_children(parent)} {}

future<outcome> receipt_filter::send(std::size_t child, delivery job) {
  if (child < overlaps_.size() && overlaps_[child]) mark_as_copy(job.messages, id_, child);
  if (has_branches_ && !job.receipts.empty()) {
    job.receipts = job.receipts.branch(child);
    if (skips_delivered_) return send_missing(child, std::move(job));
  }
  return children_.send(child, std::move(job));
}

future<outcome> receipt_filter::send_missing(std::size_t child, delivery job) {
  const auto& held = job.receipts;
  if (held.all_delivered()) co_return outcome{};
  batch_results results{job.messages.size()};
  auto missing = results.all();
  std::erase_if(missing, [&](std::size_t i) { return held[i].delivered(); });

  auto sending = children_.send(child, part_of(job, missing));
  auto ended = co_await sending;
  results.record(missing, ended);
  // A branch that is skipped gives no response, so one whose response is wanted must run again.
  if (!ended.answer || !job.origin->wants_response()) {
    for (const auto i : missing) {
      if (results.failure(i) == nullptr) held[i].mark_delivered();
    }
  }
  if (missing.size() == job.messages.size()) co_return ended;
  co_return results.total(std::move(ended.answer));
}

branch_list::branch_list(const output& top, const identity& keeper) { add(top, {}, keeper); }

void branch_list::add(const output& parent, const branch_path& path, const identity& keeper) {
  if (parent.traits().stores || parent.traits().ignores_outcome) return;
  const auto children = parent.children();
  const bool skips = skips_delivered(parent);
  for (std::size_t i = 0; i < children.size(); ++i) {
    auto own = path;
    if (children.size() > 1) own.push_back(i);
    if (skips && children[i]->source) {
      branches_.push_back({own, {children[i]->source->written}});
      branches_.back().name.written.key = fmt::format("{} {}", keeper.path, fmt::join(own, "."));
    }
    add(*children[i]->prototype, own, keeper);
  }
}

issued_receipts branch_list::issue(delivery& job) const {
  if (empty()) return {};
  if (job.receipts.empty()) job.receipts = receipts{job.messages.size()};
  const auto& entry = job.origin->entry;
  if (!entry) return {};
  issued_receipts issued;
  for (const auto& [path, name] : branches_) {
    const auto own = job.receipts.at(path);
    auto& lacking = issued.emplace_back();
    for (std::size_t i = 0; i < job.messages.size(); ++i) {
      if (own[i].delivered()) continue;
      if (entry->take_if_delivered(name, job.messages[i])) {
        own[i].mark_delivered();
      } else {
        lacking.push_back(i);
      }
    }
  }
  return issued;
}

bool branch_list::any_delivered(const receipts& held) const {
  return std::ranges::any_of(branches_,
                             [&](const branch& one) { return held.at(one.path).all_delivered(); });
}

std::vector<std::string> branch_list::delivered_to(const receipts& held,
                                                   std::size_t position) const {
  std::vector<std::string> digests;
  const auto own = held.part({&position, 1});
  for (const auto& [path, name] : branches_) {
    if (own.at(path).all_delivered()) digests.push_back(output_digest(name));
  }
  return digests;
}

void branch_list::save(const delivery& job, const issued_receipts& issued) const {
  for (std::size_t index = 0; index < issued.size(); ++index) {
    const auto& [path, name] = branches_[index];
    const auto own = job.receipts.at(path);
    batch delivered;
    for (const auto i : issued[index]) {
      if (own[i].delivered()) delivered.push_back(job.messages[i]);
    }
    job.origin->entry->record_delivered(name, std::move(delivered));
  }
}

}  // namespace eddy::plugin
