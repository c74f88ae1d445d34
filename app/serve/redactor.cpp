#include "app/serve/redactor.hpp"

#include "core/redaction/redactor.hpp"

namespace eddy::app {
namespace {

constexpr std::string_view redacted = "[redacted]";

}  // namespace

std::string redactor::excerpt(std::string_view text) const {
  constexpr std::size_t longest = 4096;
  auto shown = take_masked(text, longest, redacted);
  if (!text.empty()) shown += "... (" + std::to_string(text.size()) + " more bytes)";
  return shown;
}

std::string without_credentials(std::string text, const credential_names& names) {
  const limits bounds;
  auto masked = redaction::redactor{redaction::rules::none(), &names, bounds}.body(text, {});
  return masked ? masked->value_or(std::move(text)) : std::string{redacted};
}

}  // namespace eddy::app
