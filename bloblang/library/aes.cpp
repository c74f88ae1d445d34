#include <array>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/evp.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/crypto/hashing.hpp"

namespace eddy::bloblang {
namespace {

constexpr std::size_t aes_block = 16;
constexpr std::array<std::size_t, 3> aes_key_sizes{16, 24, 32};

enum aes_argument : std::uint8_t { aes_scheme_index, aes_key_index, aes_iv_index };

struct aes_scheme {
  std::string_view name;
  std::size_t iv_size = aes_block;
  /// The authentication tag that follows the ciphertext.
  std::size_t tag_size = 0;
  bool whole_blocks = false;
  /// One for each key size. Fetched once: OpenSSL would otherwise look it up for each call.
  std::array<std::shared_ptr<EVP_CIPHER>, aes_key_sizes.size()> ciphers;
};

fallible<prepared_ptr> prepare_aes_scheme(const value& name) {
  const std::array<aes_scheme, 4> schemes{{{.name = "ctr"},
                                           {.name = "gcm", .iv_size = 12, .tag_size = aes_block},
                                           {.name = "cbc", .whole_blocks = true},
                                           {.name = "ofb"}}};
  auto chosen = choose(schemes, name);
  if (!chosen) return refusal(chosen.error());
  for (std::size_t i = 0; i < aes_key_sizes.size(); ++i) {
    const auto full_name = fmt::format("aes-{}-{}", aes_key_sizes.at(i) * 8, chosen->name);
    chosen->ciphers.at(i) = {EVP_CIPHER_fetch(nullptr, full_name.c_str(), nullptr),
                             EVP_CIPHER_free};
    if (!chosen->ciphers.at(i)) return refusal("this system's OpenSSL does not offer it");
  }
  return std::make_shared<aes_scheme>(std::move(*chosen));
}

/// Returns the index of the key's size in `aes_key_sizes`, or the array's size if it is invalid.
std::size_t aes_key_size_index(const call& c) {
  return std::ranges::find(aes_key_sizes, c.text(aes_key_index).size()) - aes_key_sizes.begin();
}

fallible<void> check_aes_sizes(const call& c) {
  if (aes_key_size_index(c) == aes_key_sizes.size()) {
    return refusal(
        fmt::format("the key must have 16, 24 or 32 bytes, not {}", c.text(aes_key_index).size()));
  }
  const auto& scheme = c.prepared<aes_scheme>(aes_scheme_index);
  if (const auto size = c.text(aes_iv_index).size(); size != scheme.iv_size) {
    return refusal(
        fmt::format("the iv of {} must have {} bytes, not {}", scheme.name, scheme.iv_size, size));
  }
  return {};
}

outcome run_aes(const call& c, bool encrypting) {
  using crypto::octets;
  const auto& scheme = c.prepared<aes_scheme>(aes_scheme_index);
  auto input = c.text();
  if (scheme.whole_blocks && input.size() % aes_block != 0) {
    return c.fail("cbc has no padding here, so the length must be a multiple of 16 bytes");
  }
  std::string tag(scheme.tag_size, '\0');
  if (!encrypting) {
    if (input.size() < tag.size()) return c.fail("it is too short to hold gcm's tag");
    tag = input.substr(input.size() - tag.size());
    input.remove_suffix(tag.size());
  }

  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context{
      EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free};
  const auto pass_tag = [&](int direction) {
    return tag.empty() || EVP_CIPHER_CTX_ctrl(context.get(), direction,
                                              static_cast<int>(tag.size()), tag.data()) == 1;
  };
  std::string output(input.size() + aes_block, '\0');
  auto* const out = crypto::octets_for_writing(output);
  int written = 0;
  const bool done =
      context &&
      EVP_CipherInit_ex2(context.get(), scheme.ciphers.at(aes_key_size_index(c)).get(),
                         octets(c.text(aes_key_index)), octets(c.text(aes_iv_index)),
                         encrypting ? 1 : 0, nullptr) == 1 &&
      EVP_CIPHER_CTX_set_padding(context.get(), 0) == 1 &&
      EVP_CipherUpdate(context.get(), out, &written, octets(input),
                       static_cast<int>(input.size())) == 1 &&
      (encrypting || pass_tag(EVP_CTRL_AEAD_SET_TAG)) &&
      EVP_CipherFinal_ex(context.get(), out + written, &written) == 1 &&
      (!encrypting || pass_tag(EVP_CTRL_AEAD_GET_TAG));
  if (!done) {
    ERR_clear_error();
    return c.fail(encrypting ? "OpenSSL could not encrypt it"
                             : "it was changed, or encrypted with another key or iv");
  }
  output.resize(input.size());
  return value::bytes(encrypting ? output.append(tag) : output);
}

builtin& with_aes_parameters(builtin& method) {
  return method.takes({.name = "scheme", .accepts = type::text, .prepare = prepare_aes_scheme})
      .takes("key", type::text)
      .takes("iv", type::text)
      .checks(check_aes_sizes);
}

}  // namespace

void add_aes(library& to) {
  to.topic("Encryption");
  with_aes_parameters(
      to.method("encrypt_aes", type::text,
                "The text encrypted in mode `ctr`, `gcm`, `cbc` or `ofb`, as bytes, with a key of "
                "16, 24 or 32 bytes. `gcm` takes an `iv` of 12 bytes and appends its tag; the "
                "others take 16. `cbc` adds no padding. Never use an `iv` twice with one key."))
      .runs([](call& c) { return run_aes(c, true); });
  with_aes_parameters(to.method("decrypt_aes", type::text,
                                "Undoes `encrypt_aes`, giving bytes. Only `gcm` fails on a wrong "
                                "key or a changed ciphertext."))
      .runs([](call& c) { return run_aes(c, false); });
}

}  // namespace eddy::bloblang
