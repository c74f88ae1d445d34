#pragma once

#include "core/config/codec.hpp"
#include "core/telemetry/log.hpp"

/// Reads a log level from the config, in any letter case.
template <>
struct eddy::config::codec<eddy::log::level> {
  static value_type type();
  static bool read(const node& source, log::level& out, context& ctx);
  static std::string print(log::level value, const constraints& rules);
};
