#include <argon2.h>
#include <crypt.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/base/regex.hpp"
#include "core/crypto/hashing.hpp"
#include "core/encoding/base64.hpp"

namespace eddy::bloblang {
namespace {

// A hash states its own cost, and may come from a message. At these bounds one comparison takes a
// few seconds, and most of the default limits.max_mapping_steps.
constexpr unsigned highest_bcrypt_cost = 16;
constexpr std::size_t steps_per_bcrypt_round = 256;
constexpr std::uint32_t max_argon2_kibibytes = 256U << 10U;
constexpr std::uint64_t max_argon2_blocks = 4U << 20U;
constexpr std::size_t steps_per_argon2_block = 4;

struct argon2_digest {
  argon2_type variant = Argon2_id;
  std::uint32_t version = 0;
  std::uint32_t kibibytes = 0;
  std::uint32_t passes = 0;
  std::uint32_t lanes = 0;
  std::string salt;
  std::string key;

  std::uint64_t blocks() const { return std::uint64_t{kibibytes} * passes; }
};

fallible<prepared_ptr> prepare_argon2_digest(const value& encoded) {
  static const RE2 layout{
      R"(\$argon2(i|id)\$v=(16|19)\$m=(\d+),t=(\d+),p=(\d+)\$([^$]+)\$([^$]+))"};
  argon2_digest read;
  std::string variant;
  const auto text = encoded.text();
  constexpr std::size_t longest = 2048;
  const bool matches =
      text.size() <= longest && full_match(text, layout, &variant, &read.version, &read.kibibytes,
                                           &read.passes, &read.lanes, &read.salt, &read.key);
  read.variant = variant == "i" ? Argon2_i : Argon2_id;
  read.salt = base64_decode(read.salt).value_or("");
  read.key = base64_decode(read.key).value_or("");
  if (!matches || read.salt.empty() || read.key.empty()) {
    return refusal("expected a hash such as $argon2id$v=19$m=65536,t=3,p=4$SALT$KEY");
  }
  if (read.kibibytes > max_argon2_kibibytes || read.blocks() > max_argon2_blocks) {
    return refusal("it costs too much: m may be up to 262144, and m times t up to 4194304");
  }
  return std::make_shared<argon2_digest>(std::move(read));
}

outcome compare_argon2(call& c) {
  if (c.text().empty()) return false;
  auto expected = c.prepared<argon2_digest>(0);
  c.run().require_worker();
  c.run().spend(expected.blocks() * steps_per_argon2_block);
  std::string password{c.text()};
  std::string key(expected.key.size(), '\0');
  // `argon2_verify` would start a thread for each lane.
  argon2_context job{.out = crypto::octets_for_writing(key),
                     .outlen = static_cast<std::uint32_t>(key.size()),
                     .pwd = crypto::octets_for_writing(password),
                     .pwdlen = static_cast<std::uint32_t>(password.size()),
                     .salt = crypto::octets_for_writing(expected.salt),
                     .saltlen = static_cast<std::uint32_t>(expected.salt.size()),
                     .t_cost = expected.passes,
                     .m_cost = expected.kibibytes,
                     .lanes = expected.lanes,
                     .threads = 1,
                     .version = expected.version};
  if (const auto status = argon2_ctx(&job, expected.variant); status != ARGON2_OK) {
    return c.fail(std::string{"the Argon2 hash cannot be used: "} + argon2_error_message(status));
  }
  return crypto::equal_in_constant_time(key, expected.key);
}

fallible<prepared_ptr> prepare_bcrypt_cost(const value& encoded) {
  static const RE2 layout{R"(\$2[aby]\$(\d\d)\$[./A-Za-z0-9]{53})"};
  unsigned cost = 0;
  const auto text = encoded.text();
  if (!full_match(text, layout, &cost) || cost < 4) {
    return refusal("expected a hash of 60 characters that starts like $2b$12$");
  }
  if (cost > highest_bcrypt_cost) return refusal("it costs too much: the cost may be up to 16");
  return std::make_shared<unsigned>(cost);
}

outcome compare_bcrypt(call& c) {
  constexpr std::size_t longest_password = 72;
  constexpr std::size_t settings_and_salt = 29;
  const std::string password{c.text().substr(0, longest_password)};
  // libcrypt would stop at the NUL, and so accept the right password with anything after it.
  if (password.find('\0') != std::string::npos) return false;
  c.run().require_worker();
  c.run().spend(steps_per_bcrypt_round << c.prepared<unsigned>(0));
  const std::string expected{c.text(0)};
  const auto scratch = std::make_unique<crypt_data>();
  const auto* computed =
      crypt_rn(password.c_str(), expected.c_str(), scratch.get(), sizeof(crypt_data));
  if (computed == nullptr) return c.fail("this system's libcrypt does not offer bcrypt");
  return crypto::equal_in_constant_time(std::string_view{computed}.substr(settings_and_salt),
                                        c.text(0).substr(settings_and_salt));
}

}  // namespace

void add_passwords(library& to) {
  to.topic("Passwords");
  to.method("compare_argon2", type::text,
            "Whether it is the password behind an Argon2i or Argon2id hash. `m` may be up to "
            "262144, and `m` times `t` up to 4194304.")
      .takes({.name = "hashed_secret", .accepts = type::text, .prepare = prepare_argon2_digest})
      .runs(compare_argon2);
  to.method("compare_bcrypt", type::text,
            "Whether it is the password behind a bcrypt hash, whose cost may be up to 16. Only "
            "the first 72 bytes count.")
      .takes({.name = "hashed_secret", .accepts = type::text, .prepare = prepare_bcrypt_cost})
      .runs(compare_bcrypt);
}

}  // namespace eddy::bloblang
