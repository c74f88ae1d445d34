#include "core/base/text.hpp"
#include "core/redaction/readers.hpp"

namespace eddy::redaction {
namespace {

constexpr auto npos = std::string_view::npos;

/// Hides the value of `name=value` if the name is hidden, and returns whether it is. The value runs
/// to the end of `pair`. With `action::remove`, all of `removed` is deleted.
bool hide_pair(scan& pass, const field& top, std::string_view pair, std::size_t equals,
               std::string_view removed) {
  auto written = pair.substr(0, equals);
  // A fragment may hold a path and a query of its own.
  written.remove_prefix(written.rfind('?') + 1);
  const unescaped name{written, query_escapes};
  const auto here = pass.member(top, trim(name.text()), name_context::parameter);
  auto content = pair.substr(equals + 1);
  // Base64 that ends in padding is not a pair.
  constexpr std::size_t longest_name = 40;
  if (!here.hidden() || content == "=" || (content.empty() && equals > longest_name)) return false;
  while (content.ends_with('\n') || content.ends_with('\r')) content.remove_suffix(1);
  if (pass.removes(here)) {
    pass.remove(here, removed);
  } else {
    pass.hide(here, content, query_escapes);
  }
  return true;
}

/// Some servers treat a semicolon as a separator, and others as part of the value. So a hidden pair
/// may start after any semicolon, and its value runs to the end. Returns the text before that pair.
std::string_view hide_after_semicolons(scan& pass, const field& top, std::string_view pair) {
  for (auto start = pair.find(';'); start != npos; start = pair.find(';', start + 1)) {
    const auto rest = pair.substr(start + 1);
    const auto equals = rest.substr(0, rest.find(';')).find('=');
    if (equals != npos && hide_pair(pass, top, rest, equals, pair.substr(start))) {
      return pair.substr(0, start);
    }
  }
  return pair;
}

/// Hides the password in `scheme://user:password@host`, or the token in `https://token@host`.
void hide_userinfo(scan& pass, const field& top, std::string_view path) {
  const auto scheme = take_front(path, path.find("://"));
  if (take_front(path, 3).empty() || !pass.hides_credentials()) return;
  const auto authority = take_front(path, path.find('/'));
  const auto host = authority.rfind('@');
  const auto userinfo = authority.substr(0, host);
  const auto colon = userinfo.find(':');
  const auto secret = userinfo.substr(colon + 1);
  // Text after the colon that is not a port may be a password, in a URL truncated before its host.
  const bool cut = colon != npos && path.empty() && !authority.starts_with('[') &&
                   !secret.empty() && !is_digit(secret.front());
  if (host == npos ? cut : colon != npos || scheme.ends_with("https")) {
    pass.hide({.parent = &top, .credential = true}, secret, path_escapes);
  }
}

/// Hides the parameters of path segments, as in `/cart;jsessionid=1/items`.
void hide_path_parameters(scan& pass, const field& top, std::string_view path) {
  for (auto start = path.find(';', path.find('/')); start != npos;
       start = path.find(';', start + 1)) {
    const auto whole = path.substr(start, path.find_first_of(";/", start + 1) - start);
    if (const auto equals = whole.find('='); equals != npos) {
      hide_pair(pass, top, whole.substr(1), equals - 1, whole);
    }
  }
}

}  // namespace

void read_form(scan& pass, const field& at, std::string_view text) {
  const auto top = pass.top(at);
  bool any_kept = false;
  for (std::size_t start = 0, end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('&', start), text.size());
    auto pair = text.substr(start, end - start);
    // Removing a pair takes the ampersand before it, or the one after if no earlier pair is kept.
    const auto removed = text.substr(any_kept ? start - 1 : start, pair.size() + 1);
    auto equals = pair.substr(0, pair.find(';')).find('=');
    if (equals != npos && hide_pair(pass, top, pair, equals, removed)) continue;
    any_kept = true;

    pair = hide_after_semicolons(pass, top, pair);
    if (equals = pair.find('='); equals == npos) {
      pass.value(top, pair, query_escapes);
      continue;
    }
    const unescaped name{pair.substr(0, equals), query_escapes};
    pass.value(pass.member(top, name.text(), name_context::parameter), pair.substr(equals + 1),
               query_escapes);
  }
}

void read_url(scan& pass, const field& at, std::string_view text) {
  // A quote may have split a query in two, so an ampersand also starts a query.
  const auto path = take_front(text, text.find_first_of("?#&"));
  hide_userinfo(pass, at, path);
  hide_path_parameters(pass, pass.top(at), path);
  while (!text.empty()) {
    text.remove_prefix(1);
    read_form(pass, at, take_front(text, text.find('#')));
  }
}

}  // namespace eddy::redaction
