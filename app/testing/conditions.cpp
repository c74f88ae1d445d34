#include "app/testing/conditions.hpp"

#include <fmt/core.h>
#include <re2/re2.h>

#include "app/testing/difference.hpp"
#include "app/testing/test_file.hpp"
#include "core/base/read_file.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

/// Why a condition does not hold. Empty if it does.
using complaint = std::string;

complaint under_heading(std::string_view heading, const std::string& difference) {
  return difference.empty() ? "" : fmt::format("{}{}", heading, difference);
}

std::string_view body_of(const message& one) { return one.content().value_or(one.body()->bytes); }

complaint check_query(const bloblang::mapping& query, const message& one) {
  const auto answer = query.query({&one, 1}, 0);
  if (!answer) return answer.error().reason();
  if (*answer == value{true}) return {};
  return fmt::format("bloblang expression was {}\n  received: {}", json::write(*answer),
                     legible(body_of(one)));
}

complaint check_text(const std::string& expected, const message& one) {
  return under_heading("content mismatch", text_difference(expected, body_of(one)));
}

complaint check_pattern(const RE2& pattern, const message& one) {
  if (RE2::PartialMatch(body_of(one), pattern)) return {};
  return fmt::format("pattern mismatch\n   pattern: {}\n  received: {}", pattern.pattern(),
                     legible(body_of(one)));
}

/// A string is taken as JSON text.
complaint check_json(const value& written, const message& one, extras surplus) {
  const auto expected =
      written.is_string() ? json::parse(written.text(), json::depth_ceiling) : written;
  if (!expected) return "what is expected is not JSON: " + expected.error().summary;
  // The bytes are what an output gets: in them a timestamp is a string.
  const auto received = json::parse(body_of(one), json::depth_ceiling);
  if (!received) {
    return fmt::format("{}\n  received: {}", received.error().summary, legible(body_of(one)));
  }
  return under_heading(
      surplus == extras::differ ? "JSON content mismatch" : "JSON superset mismatch",
      json_difference(*expected, *received, surplus));
}

complaint check_key(const std::string& key, const value& expected, const message& one) {
  const auto* received = one.meta.find(key);
  if (received == nullptr) return fmt::format("metadata key '{}' expected but not found", key);
  const auto shown = [](const value& content) {
    return json::write(content.is_bytes() ? value{content.text()} : content);
  };
  if (expected == *received || shown(expected) == shown(*received)) return {};
  return fmt::format("metadata key '{}' mismatch\n  expected: {}\n  received: {}", key,
                     shown(expected), shown(*received));
}

std::vector<complaint> check_message(const test_conditions& want, const std::string& test_file,
                                     const message& one) {
  std::vector<complaint> found;
  const auto note = [&](std::string_view condition, const complaint& unmet) {
    if (!unmet.empty()) found.push_back(fmt::format("{}: {}", condition, unmet));
  };
  const auto note_file = [&](std::string_view condition, const stated<std::string>& name,
                             std::optional<extras> as_json) {
    if (!name) return;
    const auto text = read_file(beside(test_file, *name));
    if (!text) return note(condition, text.error().summary);
    note(condition, as_json ? check_json(*text, one, *as_json) : check_text(*text, one));
  };

  if (want.query) note("bloblang", check_query(*want.query, one));
  if (want.content_equals) note("content_equals", check_text(*want.content_equals, one));
  if (want.content_matches)
    note("content_matches", check_pattern(*want.content_matches->regex, one));
  note_file("file_equals", want.file_equals, std::nullopt);
  note_file("file_json_contains", want.file_json_contains, extras::allowed);
  note_file("file_json_equals", want.file_json_equals, extras::differ);
  if (want.json_contains) {
    note("json_contains", check_json(want.json_contains->content, one, extras::allowed));
  }
  if (want.json_equals) {
    note("json_equals", check_json(want.json_equals->content, one, extras::differ));
  }
  for (const auto& [key, expected] : want.metadata_equals) {
    note("metadata_equals", check_key(key, expected.content, one));
  }
  return found;
}

}  // namespace

std::vector<std::string> unmet_conditions(const test_case& test, const std::string& test_file,
                                          const std::vector<batch>& received) {
  std::vector<std::string> found;
  const auto& expected = test.output_batches;
  if (expected.size() != received.size()) {
    found.push_back(
        fmt::format("wrong batch count, expected {}, got {}", expected.size(), received.size()));
  }
  for (std::size_t b = 0; b < received.size(); ++b) {
    const auto wanted = b < expected.size() ? expected[b].size() : 0;
    if (b < expected.size() && wanted != received[b].size()) {
      found.push_back(fmt::format("mismatch of output batch {} message counts, expected {}, got {}",
                                  b, wanted, received[b].size()));
    }
    for (std::size_t m = 0; m < received[b].size(); ++m) {
      const auto& one = received[b][m];
      auto unmet = m < wanted ? check_message(expected[b][m], test_file, one)
                              : std::vector{"unexpected message: " + legible(body_of(one))};
      if (one.error && !unmet.empty())
        unmet.push_back("a processor failed: " + one.error->reason());
      for (const auto& why : unmet) {
        found.push_back(fmt::format("batch {} message {}: {}", b, m, why));
      }
    }
  }
  return found;
}

}  // namespace eddy::app
