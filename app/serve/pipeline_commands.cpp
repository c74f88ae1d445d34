#include "app/serve/pipeline_commands.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/base/read_file.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"
#include "core/value/member_of.hpp"

namespace eddy::app {
namespace {

std::string text_of(const value& object, std::string_view key) {
  const auto& found = member_of(object, key);
  return found.is_null() ? "" : to_text(found);
}

/// Escapes control characters, so a message cannot drive the terminal or forge a line of output.
std::string on_one_line(std::string_view text) {
  if (text.ends_with('\n')) text.remove_suffix(text.ends_with("\r\n") ? 2 : 1);
  std::string shown;
  for (const char c : text) {
    const auto code = static_cast<unsigned char>(c);
    if (code >= 0x20 && code != 0x7f) {
      shown += c;
    } else {
      shown += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", code);
    }
  }
  return shown;
}

void print_each(const value& lines) {
  for (const auto& line : lines.items()) fmt::print("{}\n", line.text());
}

void print_test_run(const value& report) {
  if (const auto* response = report.find("response")) {
    fmt::print("response: {} {}\n", text_of(*response, "status"),
               on_one_line(text_of(*response, "body")));
  }
  for (const auto& node : member_of(report, "nodes").items()) {
    fmt::print("{} ({})\n", text_of(node, "node"), text_of(node, "type"));
    const auto messages = member_of(node, "messages").items();
    for (const auto& one : messages) fmt::print("  {}\n", on_one_line(one.text()));
    if (member_of(node, "count") != messages.size()) {
      fmt::print("  ({} messages in all)\n", text_of(node, "count"));
    }
    if (messages.empty()) {
      fmt::print("  ({})\n", member_of(node, "type") == "respond_to_webhook"
                                 ? "stored the message, and answered"
                                 : "passed no message on");
    }
    if (const auto failure = text_of(node, "error"); !failure.empty()) {
      fmt::print("  failed: {}\n", on_one_line(failure));
    }
  }
}

std::string detail_column(const value& row) {
  std::vector<std::string> parts;
  for (const auto& url : member_of(row, "urls").items()) parts.emplace_back(url.text());
  for (const auto& version : member_of(row, "finishing").items()) {
    parts.push_back(fmt::format("version {} is finishing its work", to_text(version)));
  }
  if (const auto reason = text_of(row, "reason"); !reason.empty()) {
    parts.push_back(on_one_line(reason));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

void print_pipelines(const value& answer) {
  constexpr std::array columns{"name", "state", "version", "draft"};
  std::vector<std::vector<std::string>> table{{"NAME", "STATE", "VERSION", "DRAFT", "DETAIL"}};
  for (const auto& row : member_of(answer, "pipelines").items()) {
    auto& cells = table.emplace_back();
    for (const auto* key : columns) {
      cells.push_back(member_of(row, key).is_null() ? "-" : text_of(row, key));
    }
    cells.push_back(detail_column(row));
  }
  std::array<std::size_t, columns.size()> widths{};
  for (const auto& cells : table) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], cells[i].size());
  }
  for (const auto& cells : table) {
    std::string line;
    for (std::size_t i = 0; i < widths.size(); ++i) {
      line += fmt::format("{:{}}  ", cells[i], widths[i]);
    }
    line += cells.back();
    fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace

std::string pipeline_commands::target(std::string_view action) const {
  check_pipeline_name(name);
  return fmt::format("/{}{}{}", name, action.empty() ? "" : "/", action);
}

std::string pipeline_commands::file_contents() const {
  auto contents = read_file(file == "-" ? "/dev/stdin" : file);
  if (!contents) throw std::runtime_error{contents.error().summary};
  return std::move(*contents);
}

void pipeline_commands::send(admin_request request,
                             const std::function<void(const value&)>& print) const {
  request.target.insert(0, admin_path);
  const auto answer = call_admin(admin, data_dir, std::move(request));
  if (const auto warnings = text_of(answer, "warnings"); !warnings.empty()) {
    fmt::print(stderr, "{}\n", warnings);
  }
  if (as_json) {
    fmt::print("{}\n", json::write(answer));
  } else {
    print_test_run(answer);
  }
  if (const auto reason = text_of(answer, "detail"); !reason.empty()) {
    std::fflush(stdout);
    throw std::runtime_error{reason};
  }
  if (!as_json) print(answer);
}

void pipeline_commands::put() const {
  send({"PUT", target(), file_contents()}, [this](const value& answer) {
    const auto state = text_of(answer, "draft");
    fmt::print("{}: draft saved{}\n", name, state == "saved" ? "" : ", and already " + state);
  });
}

void pipeline_commands::validate() const {
  send({"POST", target("validate")},
       [this](const value&) { fmt::print("{}: the draft is valid\n", name); });
}

void pipeline_commands::test() const {
  admin_request request{"POST",
                        target("test") + fmt::format("?timeout={}&path={}", percent_encode(timeout),
                                                     percent_encode(path)),
                        file_contents()};
  if (!api_key.empty()) request.headers.emplace_back("X-Api-Key", api_key);
  for (const auto& header : headers) request.headers.emplace_back(test_header, header);
  send(std::move(request), [this](const value& report) {
    const bool called = report.find("response") != nullptr;
    fmt::print("{}: the test passed{}\n", name,
               called ? "" : ", with the payload in place of what its input reads");
  });
}

void pipeline_commands::switch_version(std::string_view action, std::string_view done) const {
  send({"POST", target(action)}, [&](const value& answer) {
    fmt::print("{}: {} version {}\n", name, done, text_of(answer, "version"));
    print_each(member_of(answer, "urls"));
  });
}

void pipeline_commands::publish() const { switch_version("publish", "published"); }

void pipeline_commands::rollback() const { switch_version("rollback", "rolled back to"); }

void pipeline_commands::restart() const { switch_version("restart", "restarted"); }

void pipeline_commands::url() const {
  send({"GET", target("url")}, [this](const value& answer) {
    print_each(member_of(answer, "urls"));
    if (member_of(answer, "published") == false) {
      fmt::print(stderr, "{} is not published yet, so nothing answers there\n", name);
    }
  });
}

void pipeline_commands::logs() const {
  send({"GET", target("logs")},
       [](const value& answer) { print_each(member_of(answer, "lines")); });
}

void pipeline_commands::list() const { send({"GET"}, print_pipelines); }

void pipeline_commands::remove() const {
  send({"DELETE", target()}, [this](const value& answer) {
    fmt::print("{}: deleted{}\n", name,
               member_of(answer, "finished") == true ? "" : "; the work that it accepted goes on");
  });
}

}  // namespace eddy::app
