#include "app/serve/test_run_record.hpp"

#include <fmt/core.h>

#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_nodes_shown = 500;
constexpr std::size_t max_messages_shown = 10;
constexpr std::size_t max_bytes_kept = std::size_t{64} << 20U;

/// Whether the component itself, and not one nested in it, makes a response of its messages.
bool responds_with_message(const plugin::component& instance) {
  if (const auto* step = dynamic_cast<const plugin::processor*>(&instance)) {
    return step->nested().empty() && step->responds();
  }
  const auto* output = dynamic_cast<const plugin::output*>(&instance);
  return output != nullptr && output->traits().echoes;
}

}  // namespace

test_run_record::test_run_record(const settings& draft, redactor secrets)
    : secrets_{std::move(secrets)} {
  find_destinations(*draft.output);
  for (const auto* route : draft.routes()) {
    if (const auto* own = route->prototype->own_output()) find_destinations(*own);
  }
}

void test_run_record::find_destinations(const plugin::output_plan& output) {
  if (plugin::is_destination(*output.prototype)) destinations_.insert(output.id.path);
  for (const auto* child : output.prototype->children()) find_destinations(*child);
}

value test_run_record::describe(const observe::body_snapshot& body) const {
  if (body.streamed) return "(a stream, which this node did not read)";
  if (!body.kept) return "(not shown, since the test's messages are too large)";
  const message one{body.kept, metadata{}};
  const auto content = one.content();
  return content ? secrets_.excerpt(*content) : "(" + content.error().summary + ")";
}

std::optional<observe::content_limits> test_run_record::wants(const exchange& /*origin*/,
                                                              const plugin::host& /*input*/) {
  return observe::content_limits{max_messages_shown, max_bytes_kept, max_bytes_kept};
}

void test_run_record::on_step(const observe::recording& so_far, const observe::step& ended,
                              const plugin::component& instance) {
  const std::lock_guard lock{mutex_};
  const auto& node = ended.node;
  const auto name = fmt::format("{} ({})", node.name(), node.type);
  const auto record_failure = [&](const std::string& culprit, const error& cause) {
    if (failure_.empty()) failure_ = culprit + " failed: " + secrets_.excerpt(cause.summary);
  };
  const error* shown_failure = ended.failure ? &*ended.failure : nullptr;
  for (const auto& cause : {ended.raised, ended.unhandled}) {
    const bool fresh = cause && error_sources_.emplace(cause, name).second;
    if (fresh && shown_failure == nullptr) shown_failure = cause.get();
  }
  const bool is_destination = destinations_.contains(node.path);
  if (ended.unhandled && (ended.failure || is_destination)) {
    record_failure(error_sources_[ended.unhandled], *ended.unhandled);
  }
  if (ended.failure) record_failure(name, *ended.failure);

  const auto& [count, messages] =
      ended.kind == observe::step_kind::output ? ended.before : ended.after;
  reached_end_ |= responds_with_message(instance) || (count != 0 && is_destination);
  if (nodes_.size() == max_nodes_shown) return;
  value::array shown;
  for (const auto& one : messages) shown.push_back(describe(one.body));
  value::object result{
      {"node", node.name()},
      {"path", node.path},
      {"type", node.type},
      {"count", count},
      {"messages", std::move(shown)},
      {"error",
       shown_failure != nullptr ? value{secrets_.excerpt(shown_failure->reason())} : value{}}};
  // Keep the nodes that ran before the response first. A message from the journal can reach a later
  // node before the node that stored it has returned.
  const bool early = so_far.from == sender::caller;
  nodes_.emplace(early ? nodes_.begin() + before_response_++ : nodes_.end(), std::move(result));
}

std::string test_run_record::failure() const {
  const std::lock_guard lock{mutex_};
  return failure_;
}

bool test_run_record::reached_end() const {
  const std::lock_guard lock{mutex_};
  return reached_end_;
}

value::array test_run_record::nodes() const {
  const std::lock_guard lock{mutex_};
  return nodes_;
}

}  // namespace eddy::app
