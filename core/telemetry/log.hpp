#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/message/exchange.hpp"

/// The process's structured log, written to standard error as logfmt or JSON.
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

/// Formats one line, with its newline. The text and fields are escaped, so they cannot start
/// another line.
std::string render(const settings& how, level severity, std::string_view text,
                   const named_values& fields);

void configure(settings how);

bool enabled(level severity);

/// Queues a line for standard error. Never blocks on a slow reader.
void write(level severity, std::string_view text, const named_values& fields = {});

/// Writes that an allocation has failed, at once and without allocating. The line has no time.
void write_out_of_memory() noexcept;

/// Returns the current time as RFC 3339.
std::string time_now();

/// Waits up to two seconds for queued lines to be written. Call it before the process exits.
void flush();

}  // namespace eddy::log
