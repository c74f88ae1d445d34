#include "plugins/lib/journal/queue.hpp"

#include "plugins/lib/journal/entry.hpp"
#include "plugins/lib/journal/identity.hpp"
#include "plugins/lib/journal/reader.hpp"

namespace eddy::journal {
namespace {

/// Returns how large an entry may be. The bodies are in memory already, but metadata that the
/// messages share can grow when it is written out for each.
std::size_t memory_limit_of(const delivery& job) {
  auto limit = std::min(job.origin->policy->limits.max_buffered_bytes, SIZE_MAX / 2);
  for (const auto& one : job.messages) limit += one.body()->bytes.size();
  return limit;
}

}  // namespace

void queue::identify(const plugin::graph_node& here, plugin::lint_context& found,
                     const std::filesystem::path& file) const {
  auto& channel = *state_->channel;
  channel.identity = identity_of(here, found);
  channel.set_aside_only = here.as<plugin::input>() != nullptr;
  if (!file.empty() && !channel.identity.named) {
    channel.identity.component = here.id->type;
    channel.identity.named = true;
  }
  // An input's entries have passed no processor yet, so no config change can make them skip one.
  if (channel.set_aside_only) channel.identity.after = channel.identity.before;
  state_->file = file;
  state_->keeps_target = downstream_forwards_request(here);
  state_->lanes = lane_policy{here};
  check_credentials(here, found);
}

plugin::input_plan queue::dead_letter_reader() {
  const queue letters;
  auto& channel = *letters.state_->channel;
  channel.identity = store::queue_identity::for_dead_letters({});
  channel.set_aside_only = true;
  auto plan = letters.reader();
  plan.id = {"dead_letters", "", "dead_letters"};
  return plan;
}

plugin::input_plan queue::reader() const {
  return plugin::plan_for<plugin::input>({}, journal::reader{state_});
}

std::optional<error> queue::storage_full() const {
  const char* reason = state_->channel->full_reason;
  if (reason == nullptr) return std::nullopt;
  return error{fault::unavailable, reason};
}

bool queue::half_full() const { return state_->channel->half_full; }

future<result<void>> queue::append(const delivery& job, const plugin::host& here) const {
  auto parts = state_->lanes.split_by_lane(job);
  return parts.empty() ? store(job, std::nullopt, {}, here) : append_each(std::move(parts), here);
}

future<result<void>> queue::append_each(std::vector<delivery> parts,
                                        const plugin::host& here) const {
  std::vector<future<result<void>>> appends;
  appends.reserve(parts.size());
  for (const auto& part : parts) appends.push_back(store(part, std::nullopt, {}, here));
  result<void> all;
  for (auto& one : appends) {
    if (auto stored = co_await one; !stored) all = std::move(stored);
  }
  co_return all;
}

future<result<void>> queue::set_aside(const delivery& job, const error& cause, const progress& made,
                                      const plugin::host& here) const {
  auto delivered = co_await compute(here.loop, made.heavy(), [&] { return made.encode(); });
  auto storing = store(job, stored_error(cause), std::move(delivered), here);
  auto stored = co_await storing;
  if (stored) log_set_aside(cause, *job.origin, here);
  co_return stored;
}

future<result<void>> queue::store(const delivery& job, std::optional<std::string> failure,
                                  std::string delivered, const plugin::host& here) const {
  if (auto cause = job.origin->admitted ? std::nullopt : storage_full()) {
    co_return fail(std::move(*cause));
  }
  // An input has nowhere else to put a message that it sets aside, so that has no limit.
  const auto max_bytes = failure ? SIZE_MAX : static_cast<std::size_t>(state_->channel->max_bytes);
  auto limit = max_bytes;
  auto content = co_await compute(here.loop, heavy(job.messages), [&] {
    if (!failure) limit = std::min(max_bytes, memory_limit_of(job));
    return encode(job.messages, state_->lanes.order_of(job), state_->keeps_target, limit);
  });
  if (content.size() > limit) {
    co_return fail(fault::too_large,
                   limit == max_bytes ? "the message is larger than limits.max_journal_bytes"
                                      : "the messages' metadata exceeds limits.max_buffered_bytes");
  }
  auto appending = state_->store->append(*state_->channel, std::move(content), std::move(failure),
                                         here.loop, std::move(delivered));
  co_return co_await appending;
}

const std::string& stored_error(const error& cause) {
  return cause.kind == fault::refused ? cause.reason() : cause.summary;
}

void log_set_aside(const error& cause, const exchange& origin, const plugin::host& here) {
  here.log(log::level::error, "moving a message aside in the journal; see `eddy journal list`",
           &origin, {{"error", cause.summary}});
}

}  // namespace eddy::journal
