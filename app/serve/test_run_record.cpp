#include "app/serve/test_run_record.hpp"

#include <fmt/core.h>

#include "core/plugin/input.hpp"
#include "core/plugin/output.hpp"
#include "core/plugin/processor.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t max_nodes_shown = 500;
constexpr std::size_t max_messages_shown = 10;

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

value test_run_record::describe(const message& one) const {
  if (one.streams()) return "(a stream, which this node did not read)";
  const auto content = one.content();
  return content ? secrets_.excerpt(*content) : "(" + content.error().summary + ")";
}

void test_run_record::on_log_line(const plugin::identity& node, const plugin::component& instance,
                                  const batch& messages, const error* failure) {
  const std::lock_guard lock{mutex_};
  const auto name = fmt::format("{} ({})", node.name(), node.type);
  const auto record_failure = [&](const std::string& culprit, const error& cause) {
    if (failure_.empty()) failure_ = culprit + " failed: " + secrets_.excerpt(cause.summary);
  };
  const error* shown_failure = failure;
  value::array shown;
  for (const auto& one : messages) {
    if (shown.size() < max_messages_shown) shown.push_back(describe(one));
    if (!one.error) continue;
    const auto [errored, fresh] = error_sources_.emplace(one.error, name);
    if (fresh && shown_failure == nullptr) shown_failure = one.error.get();
    if (!one.error_routed && (failure != nullptr || destinations_.contains(node.path))) {
      record_failure(errored->second, *one.error);
    }
  }
  if (failure != nullptr) record_failure(name, *failure);
  const bool answers = responds_with_message(instance);
  reached_end_ |= answers || (!messages.empty() && destinations_.contains(node.path));
  if (nodes_.size() == max_nodes_shown) return;
  // A processor that answers the caller and stores the messages passes none on.
  const bool responded = answers && messages.empty() && instance.backlog().has_value();
  value::object result{
      {"node", node.name()},
      {"type", node.type},
      {"count", messages.size()},
      {"messages", std::move(shown)},
      {"error",
       shown_failure != nullptr ? value{secrets_.excerpt(shown_failure->reason())} : value{}}};
  // Keep the nodes that ran before the response first. A message from the journal can reach a later
  // node before the node that stored it has returned.
  const auto* origin = messages.empty() ? nullptr : messages.front().meta.origin();
  const bool early = origin != nullptr ? origin->caller_waits()
                                       : responded || before_response_ == std::ssize(nodes_);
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
