#include "core/observe/recorder.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace eddy::observe {
namespace {

std::shared_ptr<const error> first_unrouted_error(message_refs messages) {
  for (const auto* one : messages) {
    if (one->error && !one->error_routed) return one->error;
  }
  return nullptr;
}

trace_context context_in(const header_block& headers) {
  std::optional<std::string_view> parent;
  std::string state;
  for (const auto& [name, content] : headers) {
    if (equal_ignoring_case(name, "traceparent")) {
      if (std::exchange(parent, content)) return {};
    } else if (equal_ignoring_case(name, "tracestate")) {
      state.append(state.empty() ? "" : ",").append(content);
    }
  }
  return parent ? trace_context::parse(*parent, state) : trace_context{};
}

/// Reads the headers of a Kafka record. They are capitalised if they came from an HTTP request.
trace_context context_in(const metadata& keys) {
  const auto text_of = [&](std::string_view name, std::string_view capitalised) {
    const auto* found = keys.find(name);
    if (found == nullptr) found = keys.find(capitalised);
    if (found != nullptr && !found->items().empty()) found = &found->items().back();
    return found != nullptr ? found->text() : std::string_view{};
  };
  return trace_context::parse(text_of("traceparent", "Traceparent"),
                              text_of("tracestate", "Tracestate"));
}

}  // namespace

trace_context context_of(const exchange& origin, const message* first) {
  if (origin.trace.valid()) return origin.trace;
  if (origin.request) return context_in(origin.request->headers);
  return first != nullptr ? context_in(first->meta) : trace_context{};
}

trace_context outgoing_context(const exchange& origin, const plugin::identity& sender) {
  auto context = origin.trace;
  if (context.sampled && origin.recorder) {
    context.span = origin.recorder->span_of(origin.recorder->step_of(&sender));
  }
  return context;
}

void recorder::attach(const exchange& origin, const plugin::host& input, const message* first) {
  const auto& observer = *input.pipeline.observer;
  std::uint64_t parent_span = 0;
  if (observer.sampler) {
    auto parent = context_of(origin, first);
    parent_span = parent.span;
    origin.trace = observer.sampler->child_of(std::move(parent));
  }

  std::vector<std::shared_ptr<subscriber>> interested;
  content_limits most;
  const auto ask = [&](const std::shared_ptr<subscriber>& one) {
    const auto wanted = one->wants(origin, input);
    if (!wanted) return;
    interested.push_back(one);
    most = {std::max(most.messages, wanted->messages),
            std::max(most.body_bytes, wanted->body_bytes),
            std::max(most.total_bytes, wanted->total_bytes)};
  };
  if (observer.own) ask(observer.own);
  if (subscription::any() && !input.pipeline.test_run) {
    const auto others = subscription::all();
    std::ranges::for_each(*others, ask);
  }
  if (interested.empty()) return;

  recording started{.pipeline = observer.info,
                    .id = origin.id,
                    .from = origin.from,
                    .trace = context_of(origin, first),
                    .parent_span = parent_span,
                    .started_at = std::chrono::system_clock::now(),
                    .request = origin.request};
  constexpr std::size_t usual_steps = 4;
  started.steps.reserve(usual_steps);
  started.steps.push_back({.node = input.self, .span = origin.trace.span, .start = clock::now()});
  origin.recorder = std::make_shared<recorder>(std::move(started), most, std::move(interested));
}

recorder::recorder(recording started, content_limits limits,
                   std::vector<std::shared_ptr<subscriber>> subscribers)
    : subscribers_{std::move(subscribers)},
      recording_{std::make_shared<recording>(std::move(started))},
      owners_(1),
      snapshots_{limits} {}

recorder::~recorder() {
  const std::shared_ptr<const recording> finished = std::move(recording_);
  for (const auto& one : subscribers_) one->on_finished(finished);
}

std::size_t recorder::step_of(const plugin::identity* node) const {
  if (node == nullptr) return 0;
  const std::lock_guard lock{mutex_};
  std::size_t latest = 0;
  for (auto position = owners_.size() - 1; position != 0; --position) {
    if (owners_[position].node != node) continue;
    if (owners_[position].open) return position;
    latest = std::max(latest, position);
  }
  return latest;
}

std::uint64_t recorder::span_of(std::size_t position) const {
  const std::lock_guard lock{mutex_};
  return recording_->steps[position].span;
}

void recorder::describe(std::size_t position, attribute_list attributes) {
  const std::lock_guard lock{mutex_};
  auto& own = recording_->steps[position].attributes;
  if (owners_[position].open && own.empty()) own = std::move(attributes);
}

recorder::open_step recorder::begin(step_kind kind, const plugin::identity& node,
                                    std::size_t parent, message_refs given) {
  open_step opened{
      .content = {.kind = kind, .parent = parent, .node = node, .span = random_trace_number()}};
  auto& content = opened.content;
  if (kind == step_kind::output) content.unhandled = first_unrouted_error(given);
  for (const auto* one : given) {
    if (one->error) opened.known_errors.push_back(one->error);
  }
  std::ranges::sort(opened.known_errors);

  const std::lock_guard lock{mutex_};
  auto& steps = recording_->steps;
  const bool in_processor =
      kind == step_kind::processor || steps[parent].kind == step_kind::processor;
  if (steps.size() < (in_processor ? max_steps_for_processors : max_steps)) {
    opened.position = steps.size();
    steps.push_back({.kind = kind, .span = content.span});
    owners_.push_back({kind == step_kind::upstream ? nullptr : &node});
    content.before = snapshots_.take(given);
  } else {
    ++recording_->dropped_steps;
    content.before.count = given.size();
  }
  content.start = clock::now();
  return opened;
}

void recorder::end(open_step ended, message_refs passed_on, const error* failure,
                   const plugin::component* instance) {
  auto& content = ended.content;
  content.took = clock::now() - content.start;
  if (failure != nullptr) content.failure = *failure;
  if (content.kind == step_kind::processor) content.unhandled = first_unrouted_error(passed_on);
  const auto errored = std::ranges::find_if(passed_on, [&](const message* one) {
    return one->error && !std::ranges::binary_search(ended.known_errors, one->error);
  });
  if (errored != passed_on.end()) content.raised = (*errored)->error;

  const std::lock_guard lock{mutex_};
  content.after = ended.position ? snapshots_.take(passed_on) : batch_snapshot{passed_on.size()};
  if (instance != nullptr) {
    for (const auto& one : subscribers_) one->on_step(*recording_, content, *instance);
  }
  if (!ended.position) return;
  auto& stored = recording_->steps[*ended.position];
  if (content.attributes.empty()) content.attributes = std::move(stored.attributes);
  stored = std::move(content);
  owners_[*ended.position].open = false;
}

void recorder::note_received(message_refs messages) {
  const std::lock_guard lock{mutex_};
  recording_->steps.front().after = snapshots_.take(messages);
}

void recorder::note_response(const http_response& sent) {
  const std::lock_guard lock{mutex_};
  if (!snapshots_.keeps_content()) return;
  recording_->response = {sent.headers, sent.body ? snapshots_.take(*sent.body) : body_snapshot{}};
}

void recorder::note_failure(const error& cause) {
  const std::lock_guard lock{mutex_};
  if (auto& failure = recording_->steps.front().failure; !failure) failure = cause;
}

void recorder::end_input(unsigned status, const attribute_list& attributes) {
  const std::lock_guard lock{mutex_};
  auto& input = recording_->steps.front();
  input.took = clock::now() - input.start;
  input.status = status;
  input.attributes.insert(input.attributes.end(), attributes.begin(), attributes.end());
  owners_.front().open = false;
}

}  // namespace eddy::observe
