#include "core/credentials.hpp"

#include <algorithm>
#include <array>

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

}  // namespace

bool credential_names::contains(std::string_view name) const {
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
