#include "plugins/lib/wrappers/fan_out.hpp"

#include <algorithm>

#include "plugins/lib/wrappers/tee.hpp"

namespace eddy::wrappers {
namespace {

struct fail_fast_join {
  std::vector<outcome> branches;
  std::size_t pending_count = 0;
  promise<void> settled;

  static detached await_branch(std::shared_ptr<fail_fast_join> all, std::size_t index,
                               future<outcome> pending) {
    auto ended = co_await pending;
    if (all->pending_count == 0) co_return;
    const bool decisive = ended.failed_outright();
    all->branches[index] = std::move(ended);
    all->pending_count = decisive ? 0 : all->pending_count - 1;
    if (all->pending_count == 0) all->settled.set();
  }
};

/// Tees each streamed body from the branch that reads it to the mirrors. Returns true if any body
/// was teed.
bool tee_streams(std::vector<branch>& branches) {
  const auto reader = std::ranges::find(branches, false, &branch::is_mirror);
  if (branches.size() == 1 || reader == branches.end()) return false;
  bool teed = false;
  for (auto& leading : reader->job.messages) {
    if (!leading.streams()) continue;
    const auto original = leading.body();
    tee shared{original};
    leading.set_body(shared.lead());
    for (auto& other : branches) {
      for (auto& copy : other.job.messages) {
        if (copy.streams() && copy.body() == original) copy.set_body(shared.add_follower());
      }
    }
    teed = true;
  }
  return teed;
}

future<outcome> gather_all(std::vector<future<outcome>> branches) {
  outcome ended;
  for (auto& one : branches) {
    auto own = co_await one;
    merge(ended, std::move(own));
  }
  co_return ended;
}

future<outcome> gather_until_failure(std::vector<future<outcome>> branches) {
  outcome ended;
  if (branches.empty()) co_return ended;
  const auto all = std::make_shared<fail_fast_join>();
  all->branches.resize(branches.size());
  all->pending_count = branches.size();
  for (std::size_t i = 0; i < branches.size(); ++i) {
    fail_fast_join::await_branch(all, i, std::move(branches[i]));
  }
  co_await all->settled.get_future();
  for (auto& one : all->branches) merge(ended, std::move(one));
  co_return ended;
}

std::vector<future<outcome>> send_each(std::vector<branch>& branches,
                                       plugin::child_outputs& children) {
  std::vector<future<outcome>> sent;
  sent.reserve(branches.size());
  for (auto& one : branches) sent.push_back(children.send(one.child, std::move(one.job)));
  return sent;
}

/// A mirror must be waiting for a stream before its first piece is read. Its acknowledgement says
/// that it is.
future<outcome> send_to_mirrors_first(std::vector<branch> branches, plugin::child_outputs& children,
                                      join how) {
  for (auto& one : branches) {
    if (!one.is_mirror) continue;
    auto listening = children.send(one.child, std::move(one.job));
    co_await listening;
  }
  std::erase_if(branches, [](const branch& one) { return one.is_mirror; });
  co_return co_await gather(send_each(branches, children), how);
}

}  // namespace

future<outcome> gather(std::vector<future<outcome>> branches, join how) {
  if (how == join::fail_fast) return gather_until_failure(std::move(branches));
  return gather_all(std::move(branches));
}

bool is_mirror(const plugin::output_plan& plan) {
  return plan.prototype->traits().ignores_outcome && plan.processors.empty();
}

future<outcome> fan_out(std::vector<branch> branches, plugin::child_outputs& children, join how) {
  if (!tee_streams(branches)) return gather(send_each(branches, children), how);
  return send_to_mirrors_first(std::move(branches), children, how);
}

future<outcome> fan_out_by_message(std::vector<branch> branches, std::size_t count,
                                   plugin::child_outputs& children) {
  if (tee_streams(branches)) {
    auto sending = send_to_mirrors_first(std::move(branches), children, join::all);
    co_return co_await sending;
  }
  auto sent = send_each(branches, children);
  outcome ended;
  for (std::size_t i = 0; i < sent.size(); ++i) {
    auto own = co_await sent[i];
    const auto& part = branches[i].part;
    if (own.failure && !part.empty()) {
      batch_results whole{count};
      whole.record(part, own);
      own = whole.total(std::move(own.answer));
    }
    merge_by_message(ended, std::move(own));
  }
  co_return ended;
}

}  // namespace eddy::wrappers
