#include "app/testing/conditions.hpp"

#include <fmt/core.h>

#include "app/testing/difference.hpp"
#include "app/testing/test_file.hpp"
#include "core/base/read_file.hpp"
#include "core/base/regex.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

/// Why a condition does not hold. Empty if it does.
using mismatch_text = std::string;

mismatch_text under_heading(std::string_view heading, const std::string& difference) {
  return difference.empty() ? "" : fmt::format("{}{}", heading, difference);
}

std::string_view body_of(const message& one) { return one.content().value_or(one.body()->bytes); }

mismatch_text check_query(const bloblang::mapping& query, const message& one) {
  const auto answer = query.query({&one, 1}, 0);
  if (!answer) return answer.error().reason();
  if (*answer == value{true}) return {};
  return fmt::format("bloblang expression was {}\n  received: {}", json::write(*answer),
                     printable_excerpt(body_of(one)));
}

mismatch_text check_text(const std::string& expected, const message& one) {
  return under_heading("content mismatch", text_difference(expected, body_of(one)));
}

mismatch_text check_pattern(const RE2& pattern, const message& one) {
  if (partial_match(body_of(one), pattern)) return {};
  return fmt::format("pattern mismatch\n   pattern: {}\n  received: {}", pattern.pattern(),
                     printable_excerpt(body_of(one)));
}

/// Compares the body with `written`. If `written` is a string, it is parsed as JSON first.
mismatch_text check_json(const value& written, const message& one, extras extra) {
  const auto expected =
      written.is_string() ? json::parse(written.text(), json::depth_ceiling) : written;
  if (!expected) return "what is expected is not JSON: " + expected.error().summary;
  // Parse the serialised body, because that is what an output gets. In it, a timestamp is a string.
  const auto received = json::parse(body_of(one), json::depth_ceiling);
  if (!received) {
    return fmt::format("{}\n  received: {}", received.error().summary,
                       printable_excerpt(body_of(one)));
  }
  return under_heading(extra == extras::differ ? "JSON content mismatch" : "JSON superset mismatch",
                       json_difference(*expected, *received, extra));
}

mismatch_text check_key(const std::string& key, const value& expected, const message& one) {
  const auto* received = one.meta.find(key);
  if (received == nullptr) return fmt::format("metadata key '{}' expected but not found", key);
  const auto shown = [](const value& content) {
    return json::write(content.is_bytes() ? value{content.text()} : content);
  };
  if (expected == *received || shown(expected) == shown(*received)) return {};
  return fmt::format("metadata key '{}' mismatch\n  expected: {}\n  received: {}", key,
                     shown(expected), shown(*received));
}

std::vector<mismatch_text> check_message(const test_conditions& want, const std::string& test_file,
                                         const message& one) {
  std::vector<mismatch_text> found;
  const auto report = [&](std::string_view condition, const mismatch_text& unmet) {
    if (!unmet.empty()) found.push_back(fmt::format("{}: {}", condition, unmet));
  };
  const auto report_file = [&](std::string_view condition, const located_field<std::string>& name,
                               std::optional<extras> as_json) {
    if (!name) return;
    const auto text = read_file(resolve_test_path(test_file, *name));
    if (!text) return report(condition, text.error().summary);
    report(condition, as_json ? check_json(*text, one, *as_json) : check_text(*text, one));
  };

  if (want.query) report("bloblang", check_query(*want.query, one));
  if (want.content_equals) report("content_equals", check_text(*want.content_equals, one));
  if (want.content_matches)
    report("content_matches", check_pattern(*want.content_matches->regex, one));
  report_file("file_equals", want.file_equals, std::nullopt);
  report_file("file_json_contains", want.file_json_contains, extras::allowed);
  report_file("file_json_equals", want.file_json_equals, extras::differ);
  if (want.json_contains) {
    report("json_contains", check_json(want.json_contains->content, one, extras::allowed));
  }
  if (want.json_equals) {
    report("json_equals", check_json(want.json_equals->content, one, extras::differ));
  }
  for (const auto& [key, expected] : want.metadata_equals) {
    report("metadata_equals", check_key(key, expected.content, one));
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
      auto unmet = m < wanted
                       ? check_message(expected[b][m], test_file, one)
                       : std::vector{"unexpected message: " + printable_excerpt(body_of(one))};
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
