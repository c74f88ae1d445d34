#include "core/config/environment.hpp"

#include <array>
#include <chrono>
#include <climits>
#include <ctime>

#include <unistd.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/time/zone.hpp"

namespace eddy::bloblang {
namespace {

using std::chrono::system_clock;

template <class Unit>
outcome since_epoch(call& /*c*/) {
  return std::chrono::floor<Unit>(system_clock::now().time_since_epoch()).count();
}

outcome local_time(call& /*c*/) {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  return to_text(in_zone({now.tv_sec, static_cast<std::uint32_t>(now.tv_nsec)}, local_zone));
}

outcome read_variable(call& c) {
  // The environment holds secrets, so a message may not choose the whole name.
  if (c.source() == operand_source::message) {
    return c.fail(
        R"(a name that is computed from a message needs a fixed start, as in env("RATE_" + this.code))");
  }
  if (c.text(0).find('\0') != std::string_view::npos) return value{};
  const char* text = config::read_variable(std::string{c.text(0)});
  return text != nullptr ? value{text} : value{};
}

outcome host_name(call& c) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  if (gethostname(name.data(), name.size() - 1) != 0) return c.fail("the host has no name");
  return name.data();
}

}  // namespace

void add_environment(library& to) {
  to.topic("Environment");
  to.function("env",
              "An environment variable, or null. It is never cached. A name that is computed from "
              "a message must start with fixed text.")
      .takes("name", type::text)
      .takes({"no_cache", type::boolean, false})
      .is(trait::asks_source)
      .runs(read_variable);
  to.function("hostname", "The name of this machine.").runs(host_name);

  to.topic("Time");
  to.function("now", "The local time, as an RFC 3339 string.")
      .is(trait::self_contained)
      .runs(local_time);
  to.function("timestamp_unix", "Seconds since 1970.")
      .is(trait::self_contained)
      .runs(since_epoch<std::chrono::seconds>);
  to.function("timestamp_unix_milli", "Milliseconds since 1970.")
      .is(trait::self_contained)
      .runs(since_epoch<std::chrono::milliseconds>);
  to.function("timestamp_unix_micro", "Microseconds since 1970.")
      .is(trait::self_contained)
      .runs(since_epoch<std::chrono::microseconds>);
  to.function("timestamp_unix_nano", "Nanoseconds since 1970.")
      .is(trait::self_contained)
      .runs(since_epoch<std::chrono::nanoseconds>);
}

}  // namespace eddy::bloblang
