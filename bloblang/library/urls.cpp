#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"
#include "bloblang/quoting.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::bloblang {
namespace {

/// Cuts `text` at the first `separator`. Returns what follows it, or nullopt if there is none.
std::optional<std::string_view> cut_after(std::string_view& text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return std::nullopt;
  const auto rest = text.substr(at + 1);
  text = text.substr(0, at);
  return rest;
}

/// Splits a URL as Go does. Unlike Boost.URL, Go accepts the spaces, brackets and non-ASCII text
/// that real URLs have.
class url_splitter {
 public:
  struct malformed {
    std::string_view reason;
    std::string_view culprit;
  };

  /// Throws `malformed`.
  value split(std::string_view url) && {
    add_decoded("fragment", cut_after(url, '#').value_or(""), "$&+,/:;=?@!()*");
    if (std::ranges::any_of(url, [](unsigned char c) { return c < ' ' || c == 0x7f; })) {
      throw malformed{"invalid control character in URL"};
    }
    const bool has_scheme = take_scheme(url);
    parts_.emplace_back("raw_query", cut_after(url, '?').value_or(""));
    const bool opaque = has_scheme && !url.starts_with('/');
    parts_.emplace_back("opaque", opaque ? std::exchange(url, "") : "");
    if (url.substr(0, url.find('/')).find(':') != std::string_view::npos) {
      throw malformed{"first path segment in URL cannot contain colon"};
    }
    std::string_view authority;
    if (url.starts_with("//") && (has_scheme || !url.starts_with("///"))) {
      authority = url.substr(2, url.find('/', 2) - 2);
      url.remove_prefix(authority.size() + 2);
    }
    add_authority(authority);
    add_decoded("path", url, "$&+,/:;=@");
    return std::move(parts_);
  }

 private:
  static std::string decoded(std::string_view text) {
    if (auto plain = percent_decode(text)) return std::move(*plain);
    auto at = text.find('%');
    while (percent_decode(text.substr(at, 3))) at = text.find('%', at + 1);
    throw malformed{"invalid URL escape", text.substr(at, 3)};
  }

  /// Adds a decoded part. Its raw form is empty unless encoding the part again would differ from
  /// it.
  void add_decoded(const std::string& name, std::string_view raw, std::string_view unescaped) {
    const auto plain = decoded(raw);
    parts_.emplace_back(name, plain);
    parts_.emplace_back("raw_" + name, percent_encode(plain, unescaped) == raw ? "" : raw);
  }

  bool take_scheme(std::string_view& url) {
    if (url.starts_with(':')) throw malformed{"missing protocol scheme"};
    auto scheme = ascii_lower(url.substr(0, url.find(':')));
    if (scheme.size() == url.size() || scheme.front() < 'a' ||
        scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-.") != std::string::npos) {
      scheme.clear();
    } else {
      url.remove_prefix(scheme.size() + 1);
    }
    parts_.emplace_back("scheme", scheme);
    return !scheme.empty();
  }

  void add_authority(std::string_view authority) {
    if (const auto stray = authority.find_first_of(" \\^`{|}"); stray != std::string_view::npos) {
      throw malformed{"invalid character in host name or user", authority.substr(stray, 1)};
    }
    const auto host = authority.substr(authority.rfind('@') + 1);
    if (host.size() != authority.size()) {
      auto name = authority.substr(0, authority.size() - host.size() - 1);
      value::object user;
      if (const auto password = cut_after(name, ':'))
        user.emplace_back("password", decoded(*password));
      user.emplace_back("name", decoded(name));
      parts_.emplace_back("user", std::move(user));
    }
    check_host(host);
    parts_.emplace_back("host", decoded(host));
  }

  static void check_host(std::string_view host) {
    const bool literal = host.starts_with('[');
    if (literal && host.find(']') == std::string_view::npos) throw malformed{"missing ']' in host"};
    const auto port =
        host.substr(literal ? host.rfind(']') + 1 : std::min(host.rfind(':'), host.size()));
    if (!port.empty() && (port.front() != ':' ||
                          port.find_first_not_of("0123456789", 1) != std::string_view::npos)) {
      throw malformed{"invalid port", port};
    }
    // An escaped `.` or `/` would make the host read as another one.
    for (auto at = host.find('%'); at != std::string_view::npos; at = host.find('%', at + 1)) {
      const auto escape = host.substr(at, 3);
      if (escape != "%25" && escape < "%8") throw malformed{"invalid URL escape", escape};
    }
  }

  value::object parts_;
};

outcome parse_url(call& c) {
  constexpr std::size_t longest_quote = 200;
  try {
    return url_splitter{}.split(c.text());
  } catch (const url_splitter::malformed& problem) {
    auto failure = c.fail(problem.reason);
    const auto url = c.text().substr(0, std::min(c.text().find('#'), longest_quote));
    auto details = fmt::format("parse {}: {}", quote(url), problem.reason);
    if (!problem.culprit.empty()) details += ' ' + quote(problem.culprit.substr(0, longest_quote));
    failure.sensitive = c.fail(details).summary;
    return failure;
  }
}

outcome parse_form(call& c) {
  if (c.text().find(';') != std::string_view::npos)
    return malformed_target(c, "a `;` in a form must be escaped");
  std::map<std::string, value::array> fields;
  // Line breaks in a value are escaped, so trailing ones come from a file that was sent as the
  // body.
  const auto fields_text = c.text().substr(0, c.text().find_last_not_of("\r\n") + 1);
  std::size_t number = 1;
  for (std::optional rest = fields_text; rest; ++number) {
    c.run().spend(4);
    auto key = *rest;
    rest = cut_after(key, '&');
    if (key.empty()) continue;
    const auto text = query_decode(cut_after(key, '=').value_or(""));
    const auto name = query_decode(key);
    if (!name || !text) return malformed_target(c, "the form has a malformed % escape");
    if (!is_utf8(*name) || !is_utf8(*text)) {
      return malformed_target(c, fmt::format("field {} of the form is not UTF-8", number));
    }
    fields[*name].emplace_back(*text);
  }
  value::object form;
  form.reserve(fields.size());
  for (auto& [name, texts] : fields) {
    form.emplace_back(name, texts.size() == 1 ? texts.front() : value{std::move(texts)});
  }
  return form;
}

}  // namespace

void add_urls(library& to) {
  to.topic("Encoding");
  to.method("parse_url", type::text,
            "An object of `scheme`, `host`, `path`, `raw_query`, `fragment`, `opaque`, `raw_path`, "
            "`raw_fragment`, and any `user` with its `name` and `password`.")
      .runs(parse_url);
  to.method("parse_form_url_encoded", type::text,
            "The fields of a form or a query. One that repeats becomes an array.")
      .runs(parse_form);
}

}  // namespace eddy::bloblang
