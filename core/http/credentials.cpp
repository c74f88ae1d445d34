#include "core/http/credentials.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "core/base/text.hpp"
#include "core/redaction/redactor.hpp"

namespace eddy {
namespace {

using namespace std::string_view_literals;

// Names are compared by their letters alone, so X-Api-Key, api_key and apiKey are the same name.

/// A name that contains one of these stems anywhere is a credential's.
constexpr std::array credential_stems{"accesskey"sv,
                                      "accountkey"sv,
                                      "amzsignature"sv,
                                      "apikey"sv,
                                      "appkey"sv,
                                      "authcode"sv,
                                      "authentication"sv,
                                      "authkey"sv,
                                      "authorization"sv,
                                      "backupcode"sv,
                                      "clientassertion"sv,
                                      "clientkey"sv,
                                      "clientprincipal"sv,
                                      "codeverifier"sv,
                                      "connectionstring"sv,
                                      "cookie"sv,
                                      "credential"sv,
                                      "csrf"sv,
                                      "devicecode"sv,
                                      "encryptioncustomerkey"sv,
                                      "encryptionkey"sv,
                                      "functionskey"sv,
                                      "googsignature"sv,
                                      "jwt"sv,
                                      "licensekey"sv,
                                      "masterkey"sv,
                                      "oauthverifier"sv,
                                      "oidc"sv,
                                      "passcode"sv,
                                      "passphrase"sv,
                                      "passwd"sv,
                                      "password"sv,
                                      "privatekey"sv,
                                      "recoverycode"sv,
                                      "samlresponse"sv,
                                      "secret"sv,
                                      "sessid"sv,
                                      "sessionid"sv,
                                      "sessionkey"sv,
                                      "signingkey"sv,
                                      "subscriptionkey"sv,
                                      "token"sv,
                                      "xsrf"sv};

/// Directly after a stem, these suffixes describe a credential without holding it, as in
/// `token_type`. Some complete an unrelated word instead, as in `secretary` and `tokenizer`.
constexpr std::array harmless_suffixes{
    "amount"sv,    "ariat"sv,   "ary"sv,        "changedat"sv, "consent"sv,   "count"sv,
    "createdat"sv, "enabled"sv, "expiration"sv, "expires"sv,   "expiresat"sv, "expiresin"sv,
    "expiry"sv,    "format"sv,  "ization"sv,    "ized"sv,      "izer"sv,      "length"sv,
    "lifetime"sv,  "limit"sv,   "method"sv,     "name"sv,      "policy"sv,    "required"sv,
    "status"sv,    "symbol"sv,  "ttl"sv,        "type"sv,      "typehint"sv,  "updatedat"sv,
    "uri"sv,       "url"sv,     "usage"sv,      "version"sv};

/// Before `token`, these name a pagination cursor or a request ID, which grants no access.
constexpr std::array cursor_kinds{
    "continuation"sv, "continue"sv,   "cursor"sv, "delta"sv,    "idempotency"sv, "next"sv,
    "page"sv,         "pagination"sv, "paging"sv, "prev"sv,     "previous"sv,    "resume"sv,
    "scroll"sv,       "skip"sv,       "start"sv,  "starting"sv, "sync"sv};

/// Before `tokens`, these name a token count in a language model's API.
constexpr std::array count_kinds{"audio"sv,      "budget"sv, "cached"sv,    "completion"sv,
                                 "image"sv,      "input"sv,  "limit"sv,     "max"sv,
                                 "maxnew"sv,     "min"sv,    "num"sv,       "output"sv,
                                 "prediction"sv, "prompt"sv, "reasoning"sv, "remaining"sv,
                                 "reset"sv,      "text"sv,   "thinking"sv,  "total"sv};

/// Before `token`, these name a piece of a language model's text.
constexpr std::array text_token_kinds{"bos"sv, "costper"sv, "eos"sv, "pad"sv, "tofirst"sv};

enum class certainty : std::uint8_t { none, doubtful, certain };

/// A word that is too short or too common to be a stem. It counts only as the last word of a name.
struct credential_word {
  std::string_view text;
  certainty as_parameter;
  bool in_documents;
  /// Whether other words may come before it, as in `X-Registry-Auth`.
  bool may_be_qualified;
};

constexpr auto credential_words = std::to_array<credential_word>({
    {"assertion", certainty::doubtful, false, false},
    {"auth", certainty::certain, true, true},
    {"bearer", certainty::certain, true, true},
    {"code", certainty::doubtful, false, false},
    {"cvc", certainty::doubtful, true, true},
    {"cvv", certainty::doubtful, true, true},
    {"dpop", certainty::certain, true, true},
    {"hmac", certainty::doubtful, false, true},
    {"key", certainty::certain, false, false},
    {"otp", certainty::certain, true, true},
    {"pass", certainty::doubtful, true, true},
    {"pin", certainty::doubtful, true, true},
    {"pw", certainty::doubtful, true, true},
    {"pwd", certainty::certain, true, true},
    {"session", certainty::certain, false, true},
    {"sid", certainty::certain, false, false},
    {"sig", certainty::certain, false, true},
    {"signature", certainty::doubtful, false, true},
    {"ticket", certainty::doubtful, false, false},
    {"totp", certainty::certain, true, true},
    {"xauth", certainty::certain, true, false},
    {"xkey", certainty::certain, false, false},
});

constexpr bool is_ascii_letter(char c) { return (c | ' ') >= 'a' && (c | ' ') <= 'z'; }

// Every key of an archived body is tested, so tables rule out most names before any search.

constexpr unsigned letter_number(char c) { return static_cast<unsigned char>(c) & 31U; }

/// Returns a table that maps a letter to the bit set of stems that have it at index `n`.
constexpr auto stems_by_letter(std::size_t n) {
  static_assert(credential_stems.size() <= 64);
  std::array<std::uint64_t, 32> stems{};
  for (std::size_t i = 0; i < credential_stems.size(); ++i) {
    stems[letter_number(credential_stems[i][n])] |= std::uint64_t{1} << i;
  }
  return stems;
}

/// Returns the bit set of stems whose first three letters occur in the name.
std::uint64_t possible_stems(std::string_view name) {
  static constexpr std::array tables{stems_by_letter(0), stems_by_letter(1), stems_by_letter(2)};
  std::uint64_t one_letter = 0;
  std::uint64_t two_letters = 0;
  std::uint64_t found = 0;
  for (const char c : name) {
    if (!is_ascii_letter(c)) continue;
    found |= two_letters & tables[2][letter_number(c)];
    two_letters = one_letter & tables[1][letter_number(c)];
    one_letter = tables[0][letter_number(c)];
  }
  return found;
}

/// Maps a first letter to the bit set of lengths of the `credential_words` that start with it.
constexpr auto word_lengths = [] {
  std::array<std::uint32_t, 32> lengths{};
  for (const auto& word : credential_words) {
    lengths[letter_number(word.text.front())] |= 1U << word.text.size();
  }
  return lengths;
}();

bool ends_with_any(std::string_view text, std::span<const std::string_view> endings) {
  return std::ranges::any_of(endings, [text](auto ending) { return text.ends_with(ending); });
}

/// Whether the letters around a stem show that the name is not a credential's.
bool is_harmless(std::string_view before, std::string_view stem, std::string_view after) {
  if (std::ranges::find(harmless_suffixes, after) != harmless_suffixes.end()) return true;
  if (after.starts_with("endpoint")) return true;
  // The plural, as in `cookies_enabled`.
  if (after.starts_with('s') &&
      std::ranges::find(harmless_suffixes, after.substr(1)) != harmless_suffixes.end()) {
    return true;
  }
  if (stem == "credential") return before.ends_with("allow");
  if (stem != "token") return false;
  if (after.starts_with('s')) return after == "sused" || ends_with_any(before, count_kinds);
  return after.empty() &&
         (ends_with_any(before, cursor_kinds) || ends_with_any(before, text_token_kinds));
}

bool has_credential_stem(std::string_view name) {
  auto possible = possible_stems(name);
  if (possible == 0) return false;
  auto letters = ascii_lower(name);
  std::erase_if(letters, [](char c) { return !is_ascii_letter(c); });
  const std::string_view all = letters;
  for (; possible != 0; possible &= possible - 1) {
    const auto stem = credential_stems[static_cast<std::size_t>(std::countr_zero(possible))];
    for (auto at = all.find(stem); at != std::string_view::npos; at = all.find(stem, at + 1)) {
      if (!is_harmless(all.substr(0, at), stem, all.substr(at + stem.size()))) return true;
    }
  }
  return false;
}

/// Splits a name in snake, kebab or camel case. Returns the text before its last word, and that
/// word.
std::pair<std::string_view, std::string_view> split_last_word(std::string_view name) {
  while (!name.empty() && !is_ascii_letter(name.back())) name.remove_suffix(1);
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  auto start = name.size();
  while (start > 0 && is_ascii_letter(name[start - 1])) {
    --start;
    if (start > 0 && !is_lower(name[start]) && is_lower(name[start - 1])) break;
  }
  return {name.substr(0, start), name.substr(start)};
}

certainty judge(std::string_view name, name_context where) {
  if (has_credential_stem(name)) return certainty::certain;
  const auto [before, last] = split_last_word(name);
  if (last.empty() || last.size() >= 32 ||
      (word_lengths[letter_number(last.front())] >> last.size() & 1U) == 0) {
    return certainty::none;
  }
  for (const auto& word : credential_words) {
    if (!equal_ignoring_case(last, word.text)) continue;
    const bool alone = before.empty() || (before.size() <= 2 && ascii_lower(before[0]) == 'x');
    if ((alone || word.may_be_qualified) &&
        (where == name_context::parameter || word.in_documents)) {
      return word.as_parameter;
    }
  }
  return certainty::none;
}

/// Returns the first and the last bytes of `name`, which must have at least that many.
template <class Word>
std::pair<std::uint64_t, std::uint64_t> ends_of(std::string_view name) {
  Word first = 0;
  Word last = 0;
  std::memcpy(&first, name.begin(), sizeof first);
  std::memcpy(&last, name.end() - sizeof last, sizeof last);
  return {first, last};
}

/// The same names come in every request, so each thread remembers its verdicts on short ones.
certainty certainty_of(std::string_view name, name_context where) {
  if (name.size() < 2 || name.size() > 16) return judge(name, where);
  struct verdict {
    /// With the length, these are the whole name.
    std::pair<std::uint64_t, std::uint64_t> ends;
    std::uint8_t length = 0;
    name_context where{};
    certainty found{};
  };
  static constinit thread_local std::array<verdict, 1024> verdicts{};
  const auto ends = name.size() >= 8   ? ends_of<std::uint64_t>(name)
                    : name.size() >= 4 ? ends_of<std::uint32_t>(name)
                                       : ends_of<std::uint16_t>(name);
  auto& known = verdicts[((ends.first + (3 * ends.second)) * 0x9e3779b97f4a7c15U) >> 54U];
  if (known.ends != ends || known.length != name.size() || known.where != where) {
    known = {ends, static_cast<std::uint8_t>(name.size()), where, judge(name, where)};
  }
  return known.found;
}

bool is_among(std::span<const std::string> names, std::string_view name) {
  return std::ranges::any_of(names,
                             [name](auto& other) { return equal_ignoring_case(name, other); });
}

}  // namespace

bool credential_names::contains(std::string_view name) const {
  return listed(name) ||
         (certainty_of(name, name_context::parameter) == certainty::certain && !exempts(name));
}

bool credential_names::masks(std::string_view name, name_context where) const {
  return listed(name) || (certainty_of(name, where) != certainty::none && !exempts(name));
}

bool credential_names::found_in(const named_values& parameters) const {
  return std::ranges::any_of(parameters, [this](const auto& one) { return contains(one.first); });
}

bool credential_names::found_in(std::string_view name, std::string_view content) const {
  return contains(name) || redaction::holds_credential(name, content, *this);
}

bool credential_names::listed(std::string_view name) const { return is_among(extra, name); }

bool credential_names::exempts(std::string_view name) const { return is_among(exempt, name); }

}  // namespace eddy
