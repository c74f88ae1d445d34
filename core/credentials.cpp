#include "core/credentials.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "core/text.hpp"

namespace eddy {
namespace {

using namespace std::string_view_literals;

// Compared with a name's letters and digits alone, so that X-Api-Key, api_key and apiKey are one.
constexpr std::array telling_parts{
    "accesskey"sv,      "apikey"sv,     "appkey"sv,     "authkey"sv, "authorization"sv,
    "authentication"sv, "cookie"sv,     "credential"sv, "jwt"sv,     "passphrase"sv,
    "passwd"sv,         "password"sv,   "privatekey"sv, "secret"sv,  "subscriptionkey"sv,
    "functionskey"sv,   "licensekey"sv, "masterkey"sv,  "token"sv};
constexpr std::array telling_names{"auth"sv, "key"sv, "pwd"sv, "xauth"sv, "xkey"sv};

/// A bit for each letter. Other characters set some too, which does no harm.
constexpr std::uint32_t letters_of(std::string_view text) {
  std::uint32_t letters = 0;
  for (const unsigned char c : text) letters |= 1U << (c & 31U);
  return letters;
}

/// A quick test that most names fail.
bool has_telling_letters(std::string_view name) {
  static constexpr auto needed = [] {
    std::array<std::uint32_t, telling_parts.size() + telling_names.size()> each{};
    std::ranges::transform(telling_names,
                           std::ranges::transform(telling_parts, each.begin(), letters_of).out,
                           letters_of);
    return each;
  }();
  const auto missing = ~letters_of(name);
  return std::ranges::any_of(needed, [missing](auto letters) { return (letters & missing) == 0; });
}

}  // namespace

bool credential_names::contains(std::string_view name) const {
  if (!has_telling_letters(name)) return listed(name);
  auto bare = ascii_lower(name);
  std::erase_if(bare, [](char c) { return c == '-' || c == '_' || c == '.' || c == ' '; });
  const auto within = [&](auto part) { return bare.find(part) != std::string::npos; };
  return std::ranges::any_of(telling_parts, within) ||
         std::ranges::find(telling_names, bare) != telling_names.end() || listed(name);
}

bool credential_names::appear_in(const named_values& parameters) const {
  return std::ranges::any_of(parameters, [this](const auto& one) { return contains(one.first); });
}

bool credential_names::appear_in_query(std::string_view url) const {
  return url.find('?') != std::string_view::npos &&
         appear_in(http_request{.target = std::string{url}}.query_params());
}

bool credential_names::listed(std::string_view name) const {
  return std::ranges::any_of(extra, [&](auto& other) { return equal_ignoring_case(name, other); });
}

}  // namespace eddy
