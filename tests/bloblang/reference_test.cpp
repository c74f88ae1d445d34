#include "bloblang/reference.hpp"

#include <cstdlib>
#include <map>

#include <gmock/gmock.h>
#include <openssl/pem.h>

#include "bloblang/examples.hpp"
#include "bloblang/library.hpp"
#include "core/base/read_file.hpp"
#include "core/base/text.hpp"
#include "core/plugin/cache.hpp"
#include "core/plugin/host.hpp"
#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

struct cache_of_users final : plugin::cache {
  mutable std::map<std::string, std::string, std::less<>> items{{"7", "ada"}};

  result<void> apply_now(plugin::cache_action action, plugin::cache_item& item) const override {
    item.found = items.contains(item.key);
    if (action == plugin::cache_action::get && item.found) item.content = items[item.key];
    if (action == plugin::cache_action::set) items[item.key] = item.content;
    if (action == plugin::cache_action::add) items.emplace(item.key, item.content);
    if (action == plugin::cache_action::remove) items.erase(item.key);
    return {};
  }
  future<result<void>> apply(plugin::cache_action /*action*/,
                             std::span<plugin::cache_item> /*items*/, const exchange& /*origin*/,
                             scheduler& /*loop*/) const override {
    throw std::logic_error{"a mapping cannot suspend"};
  }
  future<result<std::vector<bool>>> reserve(std::span<const plugin::cache_item> /*wanted*/,
                                            plugin::reserve_rules /*rules*/,
                                            const exchange& /*origin*/,
                                            scheduler& /*loop*/) const override {
    throw std::logic_error{"a mapping reserves no keys"};
  }
};

void export_key_pair(const std::string& name, EVP_PKEY* generated) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{generated, EVP_PKEY_free};
  for (const bool secret : {true, false}) {
    const std::unique_ptr<BIO, decltype(&BIO_free)> pem{BIO_new(BIO_s_mem()), BIO_free};
    ASSERT_EQ(secret ? PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr,
                                                nullptr)
                     : PEM_write_bio_PUBKEY(pem.get(), key.get()),
              1);
    char* text = nullptr;
    const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &text));
    setenv((name + (secret ? "_KEY" : "_PUBLIC")).c_str(), std::string{text, size}.c_str(), 1);
  }
}

/// The body that an example makes of the batch that the reference describes.
std::string run_example(const example& shown) {
  const auto users = std::make_shared<cache_of_users>();
  const pipeline_policy policy{.caches = {{"users", users}}};
  auto origin = std::make_shared<exchange>();
  origin->policy = &policy;
  auto& request = origin->request.emplace();
  request.method = "POST";
  request.target = "/users/7?page=2";
  request.path = "/users/7";
  request.path_params = {{"user", "7"}};
  request.remote_ip = "192.0.2.1";
  origin->claims = std::make_shared<const value>(value::object{{"sub", "ada"}});
  request.headers.add("X-Region", "eu");
  request.headers.add("Cookie", "theme=dark");

  batch messages{message{R"({"id":7,"tags":["new","eu"]})", metadata{origin}},
                 message{R"({"id":8})"}};
  error cause{fault::processing, "the service is down"};
  cause.source = std::make_shared<plugin::identity>("http", "lookup", "pipeline.processors.0");
  messages.front().error = std::make_shared<error>(cause);
  const auto output = compiled(shown.mapping).apply(messages, 0);
  return output ? output->value().body()->bytes : "error: " + output.error().reason();
}

TEST(Reference, EveryExampleGivesItsResult) {
  setenv("SECRET", "a secret that is long enough for any of the three hashes to take", 1);
  export_key_pair("RSA", EVP_RSA_gen(2048));
  for (const std::string bits : {"256", "384", "521"}) {
    export_key_pair("P" + bits, EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", ("P-" + bits).c_str()));
  }
  for (const auto& shown : examples()) {
    EXPECT_EQ(run_example(shown), shown.result) << shown.mapping;
    for (const auto name : split_list(shown.shows, ' ')) {
      EXPECT_THAT(std::string{shown.mapping}, testing::HasSubstr(std::string{name} + '('));
    }
  }
}

TEST(Reference, EveryBuiltinHasAnExample) {
  for (const auto& one : library::standard().all()) {
    const auto shows_it = [&](const example& shown) { return shown.is_for(one.name); };
    EXPECT_TRUE(one.has(trait::unlisted) || std::ranges::any_of(examples(), shows_it))
        << one.name << " needs one in bloblang/examples.cpp";
  }
}

TEST(Reference, ThePageIsCurrent) {
  EXPECT_TRUE(read_file("docs/bloblang-reference.md").value_or("") == reference())
      << "run: eddy list --format bloblang > docs/bloblang-reference.md";
}

}  // namespace
}  // namespace eddy::bloblang::test
