#include "core/runtime/batch_results.hpp"

#include <numeric>

namespace eddy {

positions positions_from(std::size_t first, std::size_t count) {
  positions every(count);
  std::iota(every.begin(), every.end(), first);
  return every;
}

std::pair<positions, positions> partition(const batch& messages,
                                          const std::function<bool(const message&)>& test) {
  std::pair<positions, positions> sides;
  for (std::size_t i = 0; i < messages.size(); ++i) {
    (test(messages[i]) ? sides.first : sides.second).push_back(i);
  }
  return sides;
}

delivery part_of(const delivery& job, const positions& wanted) {
  auto part = job.without_messages();
  part.answer = job.answer;
  part.receipts = job.receipts.part(wanted);
  part.messages.reserve(wanted.size());
  for (const auto position : wanted) part.messages.push_back(job.messages[position]);
  return part;
}

void batch_results::record(const positions& sent, const outcome& ended) {
  if (!ended.failure && failures_.empty()) return;
  failures_.resize(count_);
  // A multipart body that the host has split gives more results than there were messages.
  const bool each = ended.failure && ended.by_message.size() == sent.size();
  const auto shared = ended.failure && !each ? std::make_shared<error>(*ended.failure) : nullptr;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    failures_[sent[i]] = each ? ended.by_message[i] : shared;
  }
}

positions batch_results::failed(const positions& among,
                                const std::function<bool(const error&)>& test) const {
  positions found;
  for (const auto position : among) {
    const auto* cause = failure(position);
    if (cause != nullptr && (!test || test(*cause))) found.push_back(position);
  }
  return found;
}

std::vector<positions> batch_results::by_failure(const positions& among) const {
  std::vector<positions> groups;
  for (const auto position : among) {
    if (groups.empty() || failure(groups.back().front()) != failure(position))
      groups.emplace_back();
    groups.back().push_back(position);
  }
  return groups;
}

outcome batch_results::total(std::optional<response> answer) const {
  auto whole = outcome::of_each(failures_);
  whole.answer = std::move(answer);
  return whole;
}

}  // namespace eddy
