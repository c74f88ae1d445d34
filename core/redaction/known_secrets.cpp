#include "core/redaction/known_secrets.hpp"

#include <algorithm>

#include <boost/url/parse.hpp>
#include <boost/url/url_view.hpp>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/percent.hpp"
#include "core/value/json.hpp"

namespace eddy::redaction {

void known_secrets::add(std::string_view secret) {
  if (secret.size() < shortest_) return;
  const auto quoted = json::write(secret);
  const auto in_json = quoted.substr(1, quoted.size() - 2);
  // Some writers of JSON escape slashes too.
  std::string with_slashes_escaped;
  for (const char c : in_json) with_slashes_escaped.append(c == '/' ? "\\" : "").push_back(c);
  encodings_.insert({std::string{secret}, in_json, with_slashes_escaped, percent_encode(secret)});
}

void known_secrets::add_header(std::string_view name, std::string_view content,
                               const credential_names& names) {
  if (!names.masks(name, name_context::parameter)) return;
  add(content);
  if (equal_ignoring_case(name, "Cookie")) {
    for (const auto pair : split_list(content, ';')) {
      for (const auto unquoted : split_list(pair.substr(pair.find('=') + 1), '"')) add(unquoted);
    }
    return;
  }
  const auto without_scheme = content.substr(content.rfind(' ') + 1);
  add(without_scheme);
  if (!equal_ignoring_case(content.substr(0, content.find(' ')), "Basic")) return;
  const auto login = base64_decode(without_scheme).value_or("");
  const auto colon = login.find(':');
  // Without a password, the user name is the secret.
  add(login.size() == colon + 1 ? login.substr(0, colon) : login.substr(colon + 1));
}

void known_secrets::add_query(std::string_view target, const credential_names& names) {
  take_front(target, target.find('?'));
  take_front(target, 1);
  for (auto pair : split_list(target, '&')) {
    const auto name = query_decode(take_front(pair, pair.find('=')));
    if (!name || !names.masks(*name, name_context::parameter)) continue;
    take_front(pair, 1);
    add(pair);
    add(query_decode(pair).value_or(""));
  }
}

void known_secrets::add_url(std::string_view text, bool secret_path) {
  constexpr std::size_t shortest_token = 12;
  if (text.find("://") == std::string_view::npos) return;
  const auto url = boost::urls::parse_uri(text);
  if (!url) return;
  add(url->password());
  if (url->has_userinfo()) add(base64_encode(url->user() + ':' + url->password()));
  add_query(text, {});
  if (!secret_path) return;
  for (const auto segment : url->segments()) {
    if (segment.size() >= shortest_token) add(segment);
  }
  for (const auto parameter : url->params()) {
    if (parameter.value.size() >= shortest_token) add(parameter.value);
  }
}

void known_secrets::add_all(const known_secrets& other) {
  encodings_.insert(other.encodings_.begin(), other.encodings_.end());
}

std::size_t known_secrets::longest_at_front(std::string_view text) const {
  for (auto after = encodings_.upper_bound(text); after != encodings_.begin();
       after = encodings_.upper_bound(text)) {
    const auto& nearest = *std::prev(after);
    if (text.starts_with(nearest)) return nearest.size();
    // Any shorter match must be a prefix of what the two have in common.
    text = {text.begin(), std::ranges::mismatch(text, nearest).in1};
  }
  return 0;
}

std::string known_secrets::take_masked(std::string_view& text, std::size_t limit,
                                       std::string_view mask) const {
  std::string shown;
  while (!text.empty() && shown.size() < limit) {
    const auto length = longest_at_front(text);
    shown += length != 0 ? mask : text.substr(0, 1);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return shown;
}

std::optional<std::string> known_secrets::masked(std::string_view text,
                                                 std::string_view mask) const {
  // With a few secrets, it is faster to look for each than to look up each place in the text.
  constexpr std::size_t few = 64;
  const auto is_quoted = [&](const auto& one) { return find_text(text, one) != std::string::npos; };
  if (encodings_.size() <= few && std::ranges::none_of(encodings_, is_quoted)) return std::nullopt;
  auto rest = text;
  auto shown = take_masked(rest, std::string::npos, mask);
  return shown != text ? std::optional{std::move(shown)} : std::nullopt;
}

}  // namespace eddy::redaction
