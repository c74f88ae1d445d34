// Runs recorded cases: a mapping, an input, and what Bento made of them.
//
// observed.jsonl holds model-written mappings with Bento 1.20's results. Where a case has
// `bento_output`, Bento was wrong and the case states the right result.

#include <cstdlib>
#include <fstream>

#include <gtest/gtest.h>

#include "bloblang/mapping.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

std::vector<value> read_cases(const std::string& file) {
  std::vector<value> cases;
  std::ifstream stream{file};
  for (std::string line; std::getline(stream, line);)
    cases.push_back(json::parse(line, 16).value());
  return cases;
}

value field(const value& one, std::string_view key) {
  const auto* found = one.find(key);
  return found != nullptr ? *found : value{};
}

std::string metadata_as_json(const message& holder) {
  value::object all;
  for (const auto& entry : holder.meta.entries()) all.emplace_back(entry.key, entry.content);
  return json::write(all);
}

void check(const value& one) {
  SCOPED_TRACE(to_text(field(one, "id")) + ": " + to_text(field(one, "mapping")));
  const bool invalid = one.find("invalid") != nullptr;
  const auto code = mapping::compile(field(one, "mapping").text());
  if (!code) {
    EXPECT_TRUE(invalid) << code.error().message;
    return;
  }

  message input{to_text(field(one, "input"))};
  const auto keys = field(one, "metadata");
  for (const auto& key : keys.members()) input.meta.set(std::string{key.key()}, key.content);
  const auto output = code->apply({&input, 1}, 0);

  const bool should_fail = invalid || one.find("error") != nullptr;
  ASSERT_EQ(!output, should_fail) << (output ? "it succeeded" : output.error().reason());
  if (should_fail) return;
  ASSERT_EQ(!output->has_value(), one.find("deleted") != nullptr);
  if (!output->has_value()) return;

  EXPECT_EQ((*output)->body()->bytes, to_text(field(one, "output")));
  const auto* changed = one.find("output_metadata");
  EXPECT_EQ(metadata_as_json(**output),
            changed != nullptr ? json::write(*changed) : metadata_as_json(input));
}

void check_all(const std::string& file) {
  const auto cases = read_cases(file);
  ASSERT_FALSE(cases.empty());
  for (const auto& one : cases) check(one);
}

TEST(Compatibility, GivesTheResultsObservedInBento) { check_all("tests/bloblang/observed.jsonl"); }

TEST(Compatibility, GivesTheResultsInBentosDocumentation) {
  const char* folder = std::getenv("EDDY_SHARED_DIR");
  if (folder == nullptr) GTEST_SKIP() << "EDDY_SHARED_DIR is not set";
  check_all(std::string{folder} + "/bloblang/documented.jsonl");
}

}  // namespace
}  // namespace eddy::bloblang
