#include "app/hosting/redactor.hpp"

#include <algorithm>

#include "core/json.hpp"
#include "core/percent.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy::app {
namespace {

constexpr std::string_view redacted = "[redacted]";

}  // namespace

void redactor::add(std::string_view secret) {
  constexpr std::size_t shortest = 4;
  if (secret.size() < shortest) return;
  const auto quoted = json::write(secret);
  secrets_.insert(secrets_.end(), {std::string{secret}, quoted.substr(1, quoted.size() - 2),
                                   percent_encode(secret)});
  std::ranges::sort(secrets_, std::greater{}, &std::string::size);
}

std::string redactor::excerpt(std::string_view text) const {
  constexpr std::size_t longest = 4096;
  std::string shown;
  while (!text.empty() && shown.size() < longest) {
    const auto found =
        std::ranges::find_if(secrets_, [&](const auto& one) { return text.starts_with(one); });
    const bool secret = found != secrets_.end();
    shown += secret ? redacted : text.substr(0, 1);
    text.remove_prefix(secret ? found->size() : 1);
  }
  if (!text.empty()) shown += "... (" + std::to_string(text.size()) + " more bytes)";
  return shown;
}

std::string without_credentials(std::string text, const credential_names& names) {
  const limits bounds;
  auto masked = redaction::redactor{redaction::rules::none(), &names, bounds}.body(text, {});
  return masked ? masked->value_or(std::move(text)) : std::string{redacted};
}

}  // namespace eddy::app
