#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

/// Removes a line that ends in CR, LF or both, and returns it without its ending.
std::string_view take_event_line(std::string_view& rest) {
  const auto line = take_front(rest, rest.find_first_of("\r\n"));
  take_front(rest, rest.starts_with("\r\n") ? 2 : 1);
  return line;
}

/// Returns what follows `data:` and its optional space, or nullopt for any other line.
std::optional<std::string_view> data_in(std::string_view line) {
  if (!line.starts_with("data:")) return std::nullopt;
  return line.substr(line.starts_with("data: ") ? 6 : 5);
}

/// Decodes everything between two `data:` values of one event as a single line feed.
std::size_t decode_line_break(std::string_view raw, std::string& out) {
  out += '\n';
  for (auto rest = raw; !rest.empty();) {
    if (const auto data = data_in(take_event_line(rest))) {
      return static_cast<std::size_t>(data->data() - raw.data());
    }
  }
  return raw.size();
}

const escaping event_data_escapes{"\r\n", decode_line_break,
                                  [](auto text) { return std::string{text}; }};

}  // namespace

result<void> read_events(scan& pass, const field& at, std::string_view text) {
  // Spans from the start of an event's first `data:` value to the end of its last.
  std::optional<std::string_view> data;
  std::size_t number = 0;
  for (auto rest = text; !rest.empty() || data;) {
    const auto line = take_event_line(rest);
    ++number;
    if (const auto more = data_in(line)) {
      data = std::string_view{data.value_or(*more).begin(), more->end()};
    } else if (!line.empty()) {
      const auto name = line.substr(0, line.find(':'));
      if (!name.empty() && !is_token(name)) {
        return fail(fault::invalid, fmt::format("line {} is no field of an event stream", number));
      }
      pass.value(at, line.substr(name.size()), no_escapes);
    } else if (data) {
      pass.nested(at, *std::exchange(data, std::nullopt), event_data_escapes,
                  [&at](scan& within, std::string_view joined) {
                    std::ignore = read_body(within, at, joined, {});
                  });
    }
  }
  return {};
}

}  // namespace eddy::redaction
