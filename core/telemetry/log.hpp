#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/message/exchange.hpp"

namespace eddy::log {

enum class level : std::uint8_t { trace, debug, info, warn, error, fatal, off };
enum class format : std::uint8_t { logfmt, json };

/// The config's `logger`.
struct settings {
  level threshold = level::info;
  format style = format::logfmt;
  bool add_timestamp = true;
  std::string level_name = "level";
  std::string timestamp_name = "time";
  std::string message_name = "msg";
  named_values static_fields{{"@service", "eddy"}};
};

/// One line, with its newline. Whatever the text and fields hold, they stay within it.
std::string render(const settings& how, level severity, std::string_view text,
                   const named_values& fields);

void configure(settings how);

bool enabled(level severity);

/// Queues a line for standard error. Never waits for whoever reads that.
void write(level severity, std::string_view text, const named_values& fields = {});

/// Queues a line that is already whole, with its newline.
void write_line(std::string_view line);

/// The time of day, as RFC 3339.
std::string time_now();

/// Gives queued lines a moment to be written, before the process ends.
void flush();

}  // namespace eddy::log
