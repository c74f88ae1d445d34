#include "core/message/metadata.hpp"

#include <gtest/gtest.h>

namespace eddy {
namespace {

metadata keys_of(std::string target, const named_values& headers, named_values path_params = {}) {
  auto origin = std::make_shared<exchange>();
  origin->request = http_request{.method = "POST",
                                 .target = std::move(target),
                                 .path = "/post",
                                 .path_params = std::move(path_params)};
  for (const auto& [name, content] : headers) origin->request->headers.add(name, content);
  return metadata{origin};
}

std::string text_at(const metadata& keys, std::string_view key) {
  const auto* found = keys.find(key);
  return found != nullptr ? to_text(*found) : "absent";
}

TEST(Metadata, EachSourceOutranksTheNext) {
  const auto keys = keys_of(
      "/post?A=query&B=query&C=query",
      {{"a", "header"}, {"b", "header"}, {"Cookie", "A=c; B=c; C=c; D=1; D=2"}}, {{"A", "path"}});
  EXPECT_EQ(text_at(keys, "A"), "path");
  EXPECT_EQ(text_at(keys, "B"), "header");
  EXPECT_EQ(text_at(keys, "C"), "query");
  EXPECT_EQ(text_at(keys, "D"), "2");
}

TEST(Metadata, ARefusalOfMemoryLosesNoKey) {
  const pipeline_policy tight{
      .limits = {.max_body_bytes = 1, .max_buffered_bytes = 1, .max_value_bytes = 1}};
  auto origin = std::make_shared<exchange>();
  origin->policy = &tight;
  auto& request = origin->request.emplace();
  request.headers.add("Large", std::string(std::size_t{1} << 20U, 'a'));
  request.headers.add("Later", "kept");
  const metadata keys{origin};
  {
    value_meter meter{keys};
    EXPECT_THROW(keys.entries(), value_meter::over_budget);
  }
  EXPECT_EQ(text_at(keys, "Later"), "kept");
}

TEST(Metadata, CopiesShareTheirKeysUntilOneChanges) {
  const auto parent = keys_of("/post", {{"Kept", "1"}, {"Erased", "2"}});
  const auto& values = parent.policy().memory->values;
  const auto before = values.used();
  parent.share_keys();
  const metadata sibling{parent};  // NOLINT(performance-unnecessary-copy-initialization)
  {
    auto changed = parent;
    changed.erase("Absent");
    EXPECT_EQ(changed.entries().data(), sibling.entries().data());
    changed.erase("Erased");
    changed.set("Added", std::string(1000, 'a'));
    EXPECT_EQ(text_at(changed, "Kept"), "1");
    EXPECT_EQ(text_at(changed, "Erased"), "absent");
    EXPECT_GT(values.used(), before + 1000);
  }
  EXPECT_EQ(text_at(sibling, "Erased"), "2");
  EXPECT_EQ(text_at(sibling, "Added"), "absent");
  EXPECT_EQ(values.used(), before);
}

TEST(Metadata, ACallerCannotSetReservedKeys) {
  const auto keys = keys_of("/post?http_server_verb=GET&kafka_key=k&http_status_code=200", {});
  EXPECT_EQ(text_at(keys, "http_server_verb"), "POST");
  EXPECT_EQ(text_at(keys, "kafka_key"), "absent");
  EXPECT_EQ(text_at(keys, "http_status_code"), "absent");
}

TEST(Metadata, AKeySetBeforeTheRequestIsReadStillWins) {
  auto keys = keys_of("/post", {{"X-User", "forged"}});
  keys.set("X-User", "checked");
  EXPECT_EQ(text_at(keys, "X-User"), "checked");
}

TEST(Metadata, ACredentialStaysOneUnderAnotherKey) {
  auto keys = keys_of("/post?q=1", {{"Authorization", "Bearer abc"}});
  keys.replace({{"renamed", "Bearer abc"}, {"q", "1"}, {"fresh", "x"}});
  EXPECT_TRUE(keys.entry("renamed")->credential);
  EXPECT_FALSE(keys.entry("q")->may_be_header());
  EXPECT_FALSE(keys.entry("fresh")->credential);
  EXPECT_TRUE(keys.entry("fresh")->may_be_header());
}

TEST(Credentials, AreKnownInAnySpelling) {
  const credential_names names{{"X-Customer"}};
  for (const auto* name : {"X-Api-Key", "api_key", "apiKey", "X-Auth-Token", "client_secret",
                           "Proxy-Authorization", "Set-Cookie", "key", "x-customer"}) {
    EXPECT_TRUE(names.contains(name)) << name;
  }
  for (const auto* name : {"Idempotency-Key", "Content-Type", "author", "keyboard"}) {
    EXPECT_FALSE(names.contains(name)) << name;
  }
}

TEST(HeaderBlock, TextCannotAddAField) {
  header_block headers;
  headers.add("X-Note", std::string{"a\r\nX-Evil: 1\0b", 14});
  headers.add("Bad Name", "1");
  EXPECT_EQ(headers.wire(), "X-Note: a  X-Evil: 1 b\r\n");
}

}  // namespace
}  // namespace eddy
