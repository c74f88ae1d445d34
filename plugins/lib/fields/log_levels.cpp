#include "plugins/lib/fields/log_levels.hpp"

#include <array>

#include "core/base/text.hpp"

namespace eddy::config {
namespace {

using log::level;

constexpr std::array<std::pair<std::string_view, level>, 10> spellings{{{"TRACE", level::trace},
                                                                        {"DEBUG", level::debug},
                                                                        {"INFO", level::info},
                                                                        {"WARN", level::warn},
                                                                        {"ERROR", level::error},
                                                                        {"FATAL", level::fatal},
                                                                        {"OFF", level::off},
                                                                        {"ALL", level::trace},
                                                                        {"WARNING", level::warn},
                                                                        {"NONE", level::off}}};

}  // namespace

value_type codec<level>::type() { return codec<std::string>::type(); }

bool codec<level>::read(const node& source, level& out, context& ctx) {
  if (source.is_null()) return true;
  std::vector<std::string_view> known;
  for (const auto& [name, meaning] : spellings) {
    known.push_back(name);
    if (!equal_ignoring_case(name, source.text)) continue;
    out = meaning;
    return true;
  }
  return ctx.mismatch(source, "a log level", suggest(source.text, known));
}

std::string codec<level>::print(level value, const constraints& /*rules*/) {
  return std::string{spellings.at(static_cast<std::size_t>(value)).first};
}

}  // namespace eddy::config
