#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

/// The low-level syntax of multipart bodies, shared by the splitter and by redaction.
namespace eddy::multipart {

struct header_parameter {
  std::string content;
  /// The raw text between the `=` and the next parameter, with any quotes.
  std::string_view raw;
};

/// Finds a parameter in a header value such as `form-data; name="a"`.
std::optional<header_parameter> find_parameter(std::string_view header, std::string_view wanted);

std::optional<std::string> parameter(std::string_view header, std::string_view wanted);

/// Removes a line from `rest` and returns it without its ending. Accepts a bare LF, which
/// hand-written bodies use.
std::string_view take_line(std::string_view& rest);

struct delimiter {
  std::size_t start;
  std::size_t end;
  bool last;
};

/// Finds the next line that is just `marker`, or `marker` and the closing `--`. A line that only
/// starts with the marker is content.
std::optional<delimiter> find_delimiter(std::string_view body, std::string_view marker,
                                        std::size_t from);

}  // namespace eddy::multipart
