#include "app/live/printing.hpp"

#include <vector>

#include <fmt/core.h>

#include "app/archive/terminal.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

constexpr std::size_t printed_width = 120;
constexpr std::size_t max_changes_printed = 20;

const value& at(const value& object, std::string_view key) {
  static const value missing;
  const auto* found = object.find(key);
  return found != nullptr ? *found : missing;
}

std::string printed(const value& content) { return one_line(to_text(content), 2 * printed_width); }

std::string printed_time(const value& milliseconds) {
  return format_milliseconds(milliseconds.to_double().value_or(0));
}

/// Such as `clean (pipeline.processors.0)`.
std::string component_name(const value& component) {
  const auto path = printed(at(component, "path"));
  const auto& label = at(component, "label");
  return label.text().empty() ? path : fmt::format("{} ({})", printed(label), path);
}

std::string heading_of(const value& record) {
  auto text = printed(at(record, "time")) + "  ";
  if (const auto& method = at(record, "method"); !method.is_null()) {
    text += fmt::format("{} {}  ", printed(method), printed(at(at(record, "request"), "target")));
  }
  if (const auto& status = at(record, "status"); !status.is_null()) text += printed(status) + "  ";
  text += printed_time(at(record, "duration_ms")) + "\n  ";
  if (const auto& name = at(record, "pipeline"); !name.text().empty()) text += printed(name) + ", ";
  text +=
      fmt::format("{}, request {}", component_name(at(record, "route")), printed(at(record, "id")));
  if (const auto& trace = at(record, "trace_id"); trace.is_string()) {
    text += ", trace " + printed(trace);
  }
  return text + '\n';
}

std::string change_line(const value& change) {
  const auto side = [&](std::string_view key) {
    return one_line(json::write(at(change, key)), printed_width);
  };
  const auto& path = at(change, "path");
  std::string place = at(change, "in") == "metadata" ? "@" : path == "" ? "body" : "body.";
  place += printed(path);
  if (const auto& index = at(change, "message"); index != 0) {
    place = fmt::format("message {}: {}", printed(index), place);
  }
  if (at(change, "op") == "add") return fmt::format("+ {}: {}", place, side("after"));
  if (at(change, "op") == "remove") return fmt::format("- {}: {}", place, side("before"));
  return fmt::format("~ {}: {} -> {}", place, side("before"), side("after"));
}

std::string step_title(const value& step) {
  if (const auto& upstream = at(step, "upstream"); upstream.is_object()) {
    const auto& status = at(upstream, "status");
    return fmt::format("call to {}: {}", printed(at(upstream, "server")),
                       status.is_null() ? "no response" : printed(status));
  }
  auto title = fmt::format("{}  {}", printed(at(step, "type")), component_name(step));
  const auto& given = at(step, "messages_in");
  if (const auto& passed = at(step, "messages_out"); !passed.is_null() && passed != given) {
    title += fmt::format("  messages: {} -> {}", printed(given), printed(passed));
  }
  if (at(step, "shared") == true) title += "  (in a batch with other requests)";
  return title;
}

/// Appends the steps inside `parent`, each followed by the steps inside it.
void print_steps(std::span<const value> steps, const value& parent, std::size_t depth,
                 std::string& out) {
  const std::string indent(2 * depth, ' ');
  const auto add_detail = [&](std::string_view text) {
    out += fmt::format("{:26}{}{}\n", "", indent, text);
  };
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const auto& step = steps[i];
    if (at(step, "parent") != parent) continue;
    out += fmt::format("  {:>8}  {:>10}  {}{}\n", '+' + printed_time(at(step, "start_ms")),
                       printed_time(at(step, "duration_ms")), indent, step_title(step));
    const auto changes = at(step, "changes").items();
    for (const auto& change : changes.first(std::min(changes.size(), max_changes_printed))) {
      add_detail(change_line(change));
    }
    if (changes.size() > max_changes_printed) {
      add_detail(fmt::format("and {} more changes", changes.size() - max_changes_printed));
    }
    if (const auto& error = at(step, "error"); !error.is_null()) add_detail("! " + printed(error));
    print_steps(steps.subspan(i + 1), at(step, "id"), depth + 1, out);
  }
}

}  // namespace

std::string describe_live_request(const value& record) {
  auto text = heading_of(record);
  print_steps(at(record, "steps").items(), nullptr, 0, text);
  if (at(record, "truncated") == true) text += "  (some steps or changes are left out)\n";
  if (at(record, "concealed") == true) {
    text += "  (values are masked, since a stage read more than a trace keeps)\n";
  }
  if (const auto& failure = at(record, "failure"); failure.is_object()) {
    text +=
        fmt::format("  failed in {}: {}\n", component_name(failure), printed(at(failure, "error")));
  }
  return text;
}

}  // namespace eddy::app
