#include "core/observe/step_scope.hpp"

#include <map>
#include <set>

#include "core/observe/recorder.hpp"
#include "core/plugin/input.hpp"

namespace eddy::observe {
namespace {

/// The messages of a delivery that belong to one recording.
struct recorded_part {
  std::shared_ptr<recorder> owner;
  /// Valid only until the delivery changes.
  std::vector<const message*> messages;
  /// Their positions in the delivery.
  std::vector<std::size_t> positions;
  /// Empty for a source, whose step is the recording's first.
  std::optional<recorder::open_step> opened;
};

using parts_by_recorder = std::map<const recorder*, recorded_part>;

parts_by_recorder split_by_recorder(const delivery& job) {
  parts_by_recorder found;
  std::size_t position = 0;
  const auto add = [&](const batch& messages) {
    for (const auto& one : messages) {
      const auto* origin = one.meta.origin() != nullptr ? one.meta.origin() : job.origin.get();
      if (const auto& owner = origin->recorder) {
        auto& part = found[owner.get()];
        if (!part.owner) part.owner = owner;
        part.messages.push_back(&one);
        part.positions.push_back(position);
      }
      ++position;
    }
  };
  add(job.messages);
  std::ranges::for_each(job.extra_batches, add);
  return found;
}

const error* failure_of(const recorded_part& part, const outcome& ended, std::size_t count) {
  if (!ended.failure) return nullptr;
  if (ended.by_message.size() != count) return &*ended.failure;
  for (const auto position : part.positions) {
    if (const auto& own = ended.by_message[position]) return own.get();
  }
  return nullptr;
}

}  // namespace

struct step_scope::parts {
  parts_by_recorder all;
  /// The number of messages in the delivery, observed or not.
  std::size_t count = 0;
};

void step_scope::deleter::operator()(parts* unused) const { delete unused; }

step_scope step_scope::of_source(const delivery& job, const plugin::host& here,
                                 const plugin::source& instance) {
  if (!is_watched(here)) return {};
  // A stored batch may hold the messages of several exchanges.
  const exchange* previous = nullptr;
  std::set<const exchange*> others;
  bool own_seen = false;
  for (const auto& one : job.messages) {
    const auto* origin = one.meta.origin();
    if (std::exchange(previous, origin) == origin || origin == nullptr) continue;
    if (origin == job.origin.get() ? std::exchange(own_seen, true)
                                   : !others.insert(origin).second) {
      continue;
    }
    recorder::attach(*origin, here, &one);
  }

  auto all = split_by_recorder(job);
  if (all.empty()) return {};
  for (auto& [key, part] : all) {
    part.owner->note_received(part.messages);
    part.owner->describe(0, instance.span_attributes(*part.messages.front()));
  }
  job.origin->has_observed_members = true;
  step_scope scope;
  scope.parts_.reset(new parts{std::move(all), job.messages.size()});
  return scope;
}

step_scope::step_scope(const delivery& job, const plugin::host& here,
                       const plugin::identity* parent, bool is_output)
    : parts_{new parts{split_by_recorder(job), job.messages.size()}} {
  const auto kind = is_output ? step_kind::output : step_kind::processor;
  for (auto& [key, part] : parts_->all) {
    part.opened = part.owner->begin(kind, here.self, part.owner->step_of(parent), part.messages);
    part.opened->content.shared = part.messages.size() < parts_->count;
  }
}

void step_scope::finish(const delivery& job, const error* failure,
                        const plugin::component& instance) {
  const auto ended = std::move(parts_);
  auto made = split_by_recorder(job);
  for (auto& [key, part] : ended->all) {
    part.owner->end(std::move(*part.opened), made[key].messages, failure, &instance);
  }
}

void step_scope::finish(const outcome& ended, const plugin::component& instance) {
  const auto finished = std::move(parts_);
  for (auto& [key, part] : finished->all) {
    const auto* failure = failure_of(part, ended, finished->count);
    if (part.opened) {
      part.owner->end(std::move(*part.opened), {}, failure, &instance);
      continue;
    }
    if (failure != nullptr) part.owner->note_failure(*failure);
    part.owner->end_input();
  }
}

}  // namespace eddy::observe
