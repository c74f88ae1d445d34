#include "app/testing/test_case.hpp"

#include <algorithm>

#include "core/value/json.hpp"

namespace eddy::app {
namespace {

value plain_scalar(const std::string& text) {
  if (text == "true" || text == "True" || text == "TRUE") return true;
  if (text == "false" || text == "False" || text == "FALSE") return false;
  const auto parsed = json::parse(text, 1, {.keep_numerals = false});
  return parsed && parsed->is_number() ? *parsed : value{text};
}

value document_of(const config::node& source) {
  if (source.is_null()) return {};
  if (source.is_scalar()) return source.plain ? plain_scalar(source.text) : value{source.text};
  if (source.is_list()) {
    value::array items;
    for (const auto& item : source.children) items.push_back(document_of(item));
    return items;
  }
  value::object members;
  for (const auto& entry : source.children) members.emplace_back(entry.key, document_of(entry));
  return members;
}

}  // namespace

void test_input::describe(config::spec<test_input>& spec) {
  using self = test_input;
  spec.field("content", &self::content, "The body.");
  spec.field("json_content", &self::json_content, "A body of JSON.");
  spec.field("file_content", &self::file_content, "A file that holds the body.");
  spec.field("metadata", &self::metadata, "The message's metadata.");
  spec.require("", "give one of content, json_content and file_content", [](const self& s) {
    const auto given = {bool{s.content}, bool{s.json_content}, bool{s.file_content}};
    return std::ranges::count(given, true) <= 1;
  });
}

void test_conditions::describe(config::spec<test_conditions>& spec) {
  using self = test_conditions;
  spec.field("bloblang", &self::query, "A query that must return true.");
  spec.field("content_equals", &self::content_equals, "The whole body.");
  spec.field("content_matches", &self::content_matches,
             "A regular expression that must match part of the body.");
  spec.field("metadata_equals", &self::metadata_equals,
             "Metadata keys that the message must have, with their values.");
  spec.field("json_equals", &self::json_equals, "The body as JSON. A string is JSON text.");
  spec.field("json_contains", &self::json_contains,
             "Like `json_equals`, but the body may have more keys and items.");
  spec.field("file_equals", &self::file_equals, "`content_equals` from a file.");
  spec.field("file_json_equals", &self::file_json_equals, "`json_equals` from a file.");
  spec.field("file_json_contains", &self::file_json_contains, "`json_contains` from a file.");
  spec.require("content_matches", "needs a pattern", [](const self& s) {
    return !s.content_matches || s.content_matches->regex != nullptr;
  });
}

void test_case::describe(config::spec<test_case>& spec) {
  using self = test_case;
  spec.field("name", &self::name, "The test's name, shown when it fails.").required();
  spec.field("environment", &self::environment,
             "Environment variables to set while the test runs.");
  spec.field("target_processors", &self::target_processors,
             "The processors to test, as a JSON pointer or a label. Prefix it with `FILE#` if they "
             "are in another file. The default is `/pipeline/processors`.");
  spec.field("target_mapping", &self::target_mapping,
             "A Bloblang file to run instead of `target_processors`.");
  spec.field("mocks", &self::mocks, "Components that replace those at a pointer or a label.");
  spec.field("input_batch", &self::input_batch, "The messages to process.");
  spec.field("input_batches", &self::input_batches, "Several batches, processed in turn.");
  spec.field("output_batches", &self::output_batches,
             "Conditions for each message of each batch that comes out.");
  spec.require("", "give an input_batch or input_batches, or it tests nothing",
               [](const self& s) { return !s.input_batch.empty() || !s.input_batches.empty(); });
}

}  // namespace eddy::app

namespace eddy::config {

bool codec<app::yaml_document>::read(const node& source, app::yaml_document& out,
                                     context& /*ctx*/) {
  out.content = app::document_of(source);
  return true;
}

}  // namespace eddy::config
