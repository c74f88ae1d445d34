#include "plugins/lib/journal/progress.hpp"

#include <algorithm>

#include "core/crypto/hashing.hpp"
#include "core/runtime/branch_receipts.hpp"

namespace eddy::journal {
namespace {

constexpr auto record_bytes = plugin::digest_bytes;
/// Bounds the records of an entry whose messages differ at each delivery.
constexpr std::size_t max_progress_records = 65'536;

void add_field(std::string_view text, std::string& out) {
  out.append(std::to_string(text.size())).append(":").append(text);
}

std::string progress_record(const plugin::provenance& output, const message& one) {
  std::string text;
  output.written.append_to(text);
  add_field(std::to_string(one.serial), text);
  add_field(crypto::fingerprint{one.body()->bytes}.bytes(), text);
  for (const auto& entry : one.meta.entries()) {
    add_field(entry.key, text);
    for (const auto& content : entry.values()) add_field(to_text(content), text);
    text += ';';
  }
  return std::string{crypto::fingerprint{text}.bytes().substr(0, record_bytes)};
}

}  // namespace

progress::progress(std::string stored) : stored_{std::move(stored)} {
  for (std::size_t at = 0; at < stored_.size(); at += record_bytes) {
    unused_.insert(stored_.substr(at, record_bytes));
  }
}

bool progress::take(const plugin::provenance& output, const message& one) {
  if (unused_.empty()) return false;
  return !unused_.extract(progress_record(output, one)).empty() ||
         !unused_.extract(plugin::output_digest(output)).empty();
}

void progress::add(const plugin::provenance& output, batch&& messages) {
  if (messages.empty() || stored_.size() / record_bytes + added_.size() >= max_progress_records) {
    return;
  }
  added_.emplace_back(&output, std::move(messages));
}

std::size_t progress::size() const {
  auto count = stored_.size() / record_bytes;
  for (const auto& [output, messages] : added_) count += messages.size();
  return count;
}

bool progress::heavy() const {
  constexpr std::size_t few = 64;
  return added_.size() > few ||
         std::ranges::any_of(added_, [](const auto& one) { return eddy::heavy(one.second); });
}

std::string progress::encode() const {
  auto records = stored_;
  for (const auto& [output, messages] : added_) {
    for (const auto& one : messages) records += progress_record(*output, one);
  }
  return records;
}

}  // namespace eddy::journal
