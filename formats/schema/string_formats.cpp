#include <chrono>

#include <arpa/inet.h>
#include <fmt/core.h>

#include "core/base/regex.hpp"
#include "core/base/text.hpp"
#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

bool is_date(std::string_view text) {
  static const RE2 form{R"((\d{4})-(\d\d)-(\d\d))"};
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  return full_match(text, form, &year, &month, &day) &&
         (std::chrono::year{year} / std::chrono::month{month} / std::chrono::day{day}).ok();
}

bool is_time(std::string_view text) {
  static const RE2 form{R"(([01]\d|2[0-3]):([0-5]\d):([0-5]\d|60)(?:\.\d+)?)"
                        R"((?:[Zz]|([+-])([01]\d|2[0-3]):([0-5]\d)))"};
  int hour = 0;
  int minute = 0;
  int second = 0;
  std::string sign;
  std::string hours_ahead;
  std::string minutes_ahead;
  if (!full_match(text, form, &hour, &minute, &second, &sign, &hours_ahead, &minutes_ahead)) {
    return false;
  }
  if (second < 60) return true;
  // A leap second ends a day of UTC.
  constexpr int day = 24 * 60;
  const int ahead =
      sign.empty() ? 0 : std::stoi(sign + hours_ahead) * 60 + std::stoi(sign + minutes_ahead);
  return (hour * 60 + minute - ahead + day) % day == day - 1;
}

bool is_date_time(std::string_view text) {
  constexpr std::size_t date_size = 10;
  return text.size() > date_size && ascii_lower(text[date_size]) == 't' &&
         is_date(text.substr(0, date_size)) && is_time(text.substr(date_size + 1));
}

/// RFC 3339, appendix A.
bool is_duration(std::string_view text) {
  static const RE2 form{[] {
    const std::string time = R"(T(\d+H(\d+M(\d+S)?)?|\d+M(\d+S)?|\d+S))";
    return R"(P((\d+Y(\d+M(\d+D)?)?|\d+M(\d+D)?|\d+D)()" + time + ")?|" + time + R"(|\d+W))";
  }()};
  return full_match(text, form);
}

template <int Family>
bool is_address(std::string_view text) {
  in6_addr ignored{};
  return text.size() < INET6_ADDRSTRLEN && text.find('\0') == std::string_view::npos &&
         inet_pton(Family, std::string{text}.c_str(), &ignored) == 1;
}

/// A mailbox of RFC 5321, or of RFC 6531 if `International`.
template <bool International>
bool is_email(std::string_view text) {
  static const RE2 local_part{[] {
    const std::string wide = International ? R"(\x{80}-\x{10ffff})" : "";
    const std::string atom = R"([\w!#$%&'*+/=?^`{|}~)" + wide + "-]+";
    return atom + R"((\.)" + atom + R"()*|"([ !#-\[\]-~)" + wide + R"(]|\\[ -~])*")";
  }()};
  constexpr std::size_t longest_local_part = 64;
  const auto at = text.rfind('@');
  if (at > longest_local_part || !full_match(text.substr(0, at), local_part)) return false;
  const auto domain = text.substr(at + 1);
  if (!domain.starts_with('[') || !domain.ends_with(']')) {
    return International ? is_idn_hostname(domain) : is_hostname(domain);
  }
  const auto literal = domain.substr(1, domain.size() - 2);
  return equal_ignoring_case(literal.substr(0, 5), "IPv6:")
             ? is_address<AF_INET6>(literal.substr(5))
             : is_address<AF_INET>(literal);
}

/// The characters that RFC 3987 adds, and those that it allows in a query alone.
constexpr std::string_view iri_letters =
    R"(\x{a0}-\x{d7ff}\x{f900}-\x{fdcf}\x{fdf0}-\x{ffef}\x{10000}-\x{efffd})";
constexpr std::string_view iri_private = R"(\x{e000}-\x{f8ff}\x{f0000}-\x{10fffd})";

/// The grammar of RFC 3986, with more characters if `International`.
template <bool International, bool Relative>
bool is_uri(std::string_view text) {
  static const RE2 form{[] {
    const auto one_of = [](std::string_view more) {
      return fmt::format(R"((?:[\w.~!$&'()*+,;={}{}-]|%[[:xdigit:]]{{2}}))", more,
                         International ? iri_letters : "");
    };
    const auto path = one_of(":@/") + '*';
    const auto authority = fmt::format(R"(//(?:{}*@)?(?:\[([^\]]+)\]|{}*)(?::\d*)?(?:/{})?)",
                                       one_of(":"), one_of(""), path);
    const std::string scheme = "[a-zA-Z][a-zA-Z0-9+.-]*:";
    auto start = fmt::format("(?:{0}){1}{2}|{0}/?(?:{3}{4})?", scheme, Relative ? "?" : "",
                             authority, one_of(":@"), path);
    if (Relative)
      start += fmt::format("|/(?:{0}{1})?|(?:{2}+(?:/{1})?)?", one_of(":@"), path, one_of("@"));
    const auto query = one_of(fmt::format(":@/?{}", International ? iri_private : ""));
    return fmt::format(R"((?:{})(?:\?{}*)?(?:#{}*)?)", start, query, one_of(":@/?"));
  }()};
  static const RE2 future_address{R"([vV][[:xdigit:]]+\.[\w.~!$&'()*+,;=:-]+)"};
  if (text.find('[') == std::string_view::npos) return full_match(text, form);
  std::string literal;
  return full_match(text, form, &literal) &&
         (is_address<AF_INET6>(literal) || full_match(literal, future_address));
}

/// RFC 6570.
bool is_uri_template(std::string_view text) {
  static const RE2 form{[] {
    const std::string name = R"((\w|%[[:xdigit:]]{2})+)";
    const auto variable = name + R"((\.)" + name + R"()*(:[1-9]\d{0,3}|\*)?)";
    return fmt::format(
        R"(([!#$&-;=?-\[\]_a-z~{0}{1}]|%[[:xdigit:]]{{2}}|\{{[+#./;?&=,!@|]?{2}(,{2})*\}})*)",
        iri_letters, iri_private, variable);
  }()};
  return full_match(text, form);
}

bool is_uuid(std::string_view text) {
  static const RE2 form{"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"};
  return full_match(text, form);
}

bool is_regex(std::string_view text) {
  // JavaScript has no flags within a pattern, and fewer escapes.
  static const RE2 only_in_re2{R"((^|[^\\])(\\\\)*(\\[aACQz]|\(\?[PimsU-]))"};
  if (partial_match(text, only_in_re2)) return false;
  // A few bytes of a request can stand for a large program, and only the syntax matters here.
  RE2::Options options{RE2::Quiet};
  options.set_max_mem(4096);
  const RE2 compiled{to_re2_syntax(text), options};
  return compiled.ok() || compiled.error_code() == RE2::ErrorPatternTooLarge;
}

bool is_pointer(std::string_view text) {
  static const RE2 form{"(/([^~/]|~[01])*)*"};
  return full_match(text, form);
}

bool is_relative_pointer(std::string_view text) {
  static const RE2 form{R"((0|[1-9]\d*)(#|(/([^~/]|~[01])*)*))"};
  return full_match(text, form);
}

}  // namespace

format_check find_format(std::string_view name) {
  static const std::map<std::string_view, format_check> checks{
      {"date", is_date},
      {"time", is_time},
      {"date-time", is_date_time},
      {"duration", is_duration},
      {"hostname", is_hostname},
      {"idn-hostname", is_idn_hostname},
      {"email", is_email<false>},
      {"idn-email", is_email<true>},
      {"ipv4", is_address<AF_INET>},
      {"ipv6", is_address<AF_INET6>},
      {"uri", is_uri<false, false>},
      {"iri", is_uri<true, false>},
      {"uri-reference", is_uri<false, true>},
      {"iri-reference", is_uri<true, true>},
      {"uri-template", is_uri_template},
      {"uuid", is_uuid},
      {"regex", is_regex},
      {"json-pointer", is_pointer},
      {"relative-json-pointer", is_relative_pointer}};
  const auto found = checks.find(name);
  return found == checks.end() ? nullptr : found->second;
}

}  // namespace eddy::json_schema
