#include "plugins/lib/fields/redaction.hpp"

#include <stdexcept>

#include <fmt/core.h>
#include <re2/re2.h>

#include "core/redaction/field_paths.hpp"

namespace eddy::fields {
namespace {

/// Calls `add` for each entry. An error gives the entry's number, since its text may be a secret.
template <class Function>
void add_each(const std::vector<std::string>& entries, Function add) {
  for (std::size_t i = 0; i < entries.size(); ++i) {
    try {
      add(entries[i]);
    } catch (const std::invalid_argument& wrong) {
      throw std::invalid_argument{fmt::format("entry {}: {}", i + 1, wrong.what())};
    }
  }
}

std::optional<std::string> problem_with(const redaction_settings& settings) {
  try {
    settings.compile();
    return std::nullopt;
  } catch (const std::invalid_argument& wrong) {
    return wrong.what();
  }
}

}  // namespace

void redaction_settings::describe(config::spec<redaction_settings>& spec) {
  using self = redaction_settings;
  using enum redaction::action;
  spec.field("fields", &self::fields,
             "The fields to redact. A bare name matches at any depth, and a path such as "
             "`items.*.iban` matches from the root. Letter case does not matter, and `card_no` and "
             "`cardNo` match each other.");
  spec.field("patterns", &self::patterns, "Regular expressions, matched within each text value.");
  spec.field("action", &self::action,
             "`mask` writes `***`. `hash` writes an HMAC-SHA256, so that equal values can still be "
             "matched.")
      .options({{"mask", mask}, {"remove", remove}, {"hash", hash}});
  spec.field("key", &self::key, "The secret key for `action: hash`.");
  spec.check("fields", [](const self& s) { return problem_with({.fields = s.fields}); });
  spec.check("patterns", [](const self& s) { return problem_with({.patterns = s.patterns}); });
  spec.require("action", "hash needs a key, or anyone could find a short value by trying them all",
               [](const self& s) { return s.action != hash || !s.key.empty(); });
  spec.require("key", "has no use without action: hash",
               [](const self& s) { return s.action == hash || s.key.empty(); });
}

redaction::rules redaction_settings::compile() const {
  redaction::rules compiled{.how = action, .for_credentials = action};
  if (!fields.empty()) {
    const auto paths = std::make_shared<redaction::field_paths>();
    add_each(fields, [&](const std::string& path) { paths->add(path); });
    compiled.fields = paths;
  }
  add_each(patterns, [&](const std::string& text) {
    const auto& added = compiled.patterns.emplace_back(std::make_shared<RE2>(text, RE2::Quiet));
    const auto& why = added->error();
    if (!added->ok()) throw std::invalid_argument{"bad pattern: " + why.substr(0, why.find(':'))};
    // In YAML's double quotes, \b is a backspace, and the pattern would silently match nothing.
    if (text.empty() || text.find('\b') != std::string::npos) {
      throw std::invalid_argument{"it is empty or holds a backspace; write it in single quotes"};
    }
  });
  if (!key.empty()) compiled.key.emplace(crypto::hash::sha256, key);
  return compiled;
}

}  // namespace eddy::fields
