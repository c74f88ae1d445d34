// The input is a Content-Type, a NUL and a body. Its bytes also choose a sample with a known
// secret.
#include <algorithm>

#include "../core/redaction/redaction_samples.hpp"
#include "core/base/text.hpp"
#include "core/message/exchange.hpp"
#include "fuzz.hpp"

namespace eddy::fuzz {
namespace {

using redaction::action;
namespace samples = redaction::samples;

std::optional<std::string> without_ssn(action how, std::string_view body, std::string_view type) {
  const auto& policy = pipeline_policy::defaults();
  const auto wanted = samples::hiding({"ssn", "o.*.n"}, how);
  const auto changed =
      redaction::redactor{wanted, &policy.credentials, policy.limits}.body(body, type);
  if (!changed) return std::nullopt;
  return changed->value_or(std::string{body});
}

bool shows_ssn(const value& document) {
  const auto shows = [](const value::member& one) {
    if (!equal_ignoring_case(one.key(), "ssn")) return shows_ssn(one.content);
    return !one.content.is_string() ||
           (!one.content.text().empty() && one.content.text() != redaction::mask_text);
  };
  return std::ranges::any_of(document.members(), shows) ||
         std::ranges::any_of(document.items(), shows_ssn);
}

/// RapidJSON says what any bytes mean.
void try_body(std::string_view body, std::string_view type) {
  constexpr std::size_t depth = 100;
  const bool is_json = json::parse(body, depth).has_value();
  for (const auto how : {action::mask, action::remove}) {
    const auto left = without_ssn(how, body, type);
    if (!is_json || !body.starts_with('{') || !is_ascii(body)) continue;
    require(left.has_value(), "JSON can be read under any label");
    const auto document = json::parse(*left, depth);
    require(document.has_value(), "JSON stays valid");
    require(!shows_ssn(*document), "no named value survives in JSON");
  }
}

void try_sample(std::string_view choices) {
  const auto choose = [&](std::size_t count) -> std::size_t {
    const auto next = take_front(choices, 1);
    return next.empty() ? 0 : static_cast<unsigned char>(next.front()) % count;
  };
  const auto how = static_cast<action>(choose(3));
  const auto cut = choose(256);
  const auto [text, type] = samples::writer{choose, samples::secret}.body(4);
  for (const auto size : {text.size(), text.size() * cut / 256}) {
    const auto left = without_ssn(how, std::string_view{text}.substr(0, size), type);
    require(left.has_value(), "a sample can be read, also when it is cut");
    require(left->find('Z') == std::string::npos, "no named value survives in a sample");
  }
}

}  // namespace

void try_input(std::string_view input) {
  const auto [type, body] = split_at_nul(input);
  try_body(body, type);
  try_sample(input);
}

}  // namespace eddy::fuzz
