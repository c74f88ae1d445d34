#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace eddy::multipart {

struct header_parameter {
  std::string content;
  /// All of the header between its `=` and the next parameter.
  std::string_view written;
};

/// A parameter of a header value such as `form-data; name="a"`.
std::optional<header_parameter> find_parameter(std::string_view header, std::string_view wanted);

std::optional<std::string> parameter(std::string_view header, std::string_view wanted);

/// Removes a line from `rest` and returns it without its ending. Hand-made bodies use a bare LF.
std::string_view take_line(std::string_view& rest);

struct delimiter {
  std::size_t start;
  std::size_t end;
  bool last;
};

/// The next line that holds `marker` alone. Text that merely starts like it is content.
std::optional<delimiter> find_delimiter(std::string_view body, std::string_view marker,
                                        std::size_t from);

}  // namespace eddy::multipart
