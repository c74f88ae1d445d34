#include "plugins/lib/response_stage/record_splitter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/text.hpp"

namespace eddy::response_stage {

std::optional<record_format> record_format_of(std::string_view content_type) {
  const auto type = trim(content_type.substr(0, content_type.find(';')));
  const auto is = [type](std::string_view name) { return equal_ignoring_case(type, name); };
  if (is("text/event-stream")) return record_format::events;
  constexpr std::array lines{"application/x-ndjson",    "application/ndjson",
                             "application/jsonl",       "application/jsonlines",
                             "application/x-jsonlines", "application/stream+json"};
  return std::ranges::any_of(lines, is) ? std::optional{record_format::json_lines} : std::nullopt;
}

void record::write(record_format format, std::optional<std::string_view> content,
                   std::string& out) const {
  if (format == record_format::json_lines) {
    out.append(content.value_or("")).append("\n");
    return;
  }
  out += fields;
  // Each line gets its own prefix, so no text can start a field or an event.
  while (content) {
    out.append("data: ").append(take_front(*content, content->find_first_of("\r\n"))).append("\n");
    if (content->empty()) break;
    content->remove_prefix(content->starts_with("\r\n") ? 2 : 1);
  }
  out += '\n';
}

std::optional<record> record_splitter::next(std::string_view& input) {
  while (!input.empty()) {
    if (std::exchange(after_carriage_return_, false) && input.starts_with('\n')) {
      input.remove_prefix(1);
      continue;
    }
    const auto end =
        format_ == record_format::events ? input.find_first_of("\r\n") : input.find('\n');
    line_ += take_front(input, end);
    if (input.empty()) break;
    after_carriage_return_ = take_front(input, 1) == "\r";
    if (auto complete = end_line()) return complete;
  }
  return std::nullopt;
}

std::optional<record> record_splitter::end_line() {
  auto line = std::exchange(line_, {});
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (std::exchange(first_line_, false) && line.starts_with(byte_order_mark)) {
    line.erase(0, byte_order_mark.size());
  }
  if (format_ == record_format::json_lines) {
    if (line.ends_with('\r')) line.pop_back();
    return trim(line).empty() ? record{} : record{{}, std::move(line)};
  }
  if (line.empty()) return std::exchange(event_, {});
  std::string_view rest = line;
  const auto name = take_front(rest, rest.find(':'));
  if (name == "data") {
    take_front(rest, rest.starts_with(": ") ? 2 : 1);
    (event_.data ? event_.data->append("\n") : event_.data.emplace()).append(rest);
  } else if (name.empty() || name == "event" || name == "id" || name == "retry") {
    // Any other line is dropped. Clients ignore it, and it would pass unprocessed.
    event_.fields.append(line).append("\n");
  }
  return std::nullopt;
}

std::optional<record> record_splitter::finish() {
  return format_ == record_format::json_lines && !line_.empty() ? end_line() : std::nullopt;
}

std::size_t record_splitter::held() const {
  return line_.size() + event_.fields.size() + (event_.data ? event_.data->size() : 0);
}

}  // namespace eddy::response_stage
