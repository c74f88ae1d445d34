#include <chrono>

#include <arpa/inet.h>
#include <re2/re2.h>

#include "formats/schema/rules.hpp"

namespace eddy::json_schema {
namespace {

bool is_date(std::string_view text) {
  static const RE2 form{R"((\d{4})-(\d\d)-(\d\d))"};
  int year = 0;
  unsigned month = 0;
  unsigned day = 0;
  return RE2::FullMatch(text, form, &year, &month, &day) &&
         (std::chrono::year{year} / std::chrono::month{month} / std::chrono::day{day}).ok();
}

bool is_time(std::string_view text) {
  static const RE2 form{
      R"(([01]\d|2[0-3]):[0-5]\d:([0-5]\d|60)(\.\d+)?([Zz]|[+-]([01]\d|2[0-3]):[0-5]\d)?)"};
  return RE2::FullMatch(text, form);
}

/// As in Bento, a date or a time alone passes too.
bool is_date_time(std::string_view text) {
  static const RE2 form{R"((.{10})[Tt](.*(?:[Zz]|[+-]\d\d:\d\d)))"};
  std::string date;
  std::string time;
  if (RE2::FullMatch(text, form, &date, &time)) return is_date(date) && is_time(time);
  return is_date(text) || is_time(text);
}

bool is_hostname(std::string_view text) {
  static const RE2 form{
      R"((?i)[a-z\d]([a-z\d-]{0,61}[a-z\d])?(\.[a-z\d]([a-z\d-]{0,61}[a-z\d])?)*)"};
  return text.size() < 256 && RE2::FullMatch(text, form);
}

/// A mailbox of RFC 5322, which may have a display name.
bool is_email(std::string_view text) {
  static const RE2 form{[] {
    const std::string atom = R"([^\x00-\x20\x7f()<>\[\]:;@\\,."]+)";
    const std::string quoted = R"("([^\x00-\x1f"\\]|\\.)+")";
    const std::string dotted = atom + R"((\.)" + atom + ")*";
    const std::string address = "(" + dotted + "|" + quoted + ")@(" + dotted + R"(|\[[\w.:]+\]))";
    return address + "|(" + atom + "|" + quoted + "|[ .])*<" + address + ">";
  }()};
  return RE2::FullMatch(text, form);
}

template <int Family>
bool is_address(std::string_view text) {
  in6_addr ignored{};
  return text.size() < INET6_ADDRSTRLEN && text.find('\0') == std::string_view::npos &&
         inet_pton(Family, std::string{text}.c_str(), &ignored) == 1;
}

/// Lenient about spaces and other scripts outside the host, as Bento is.
bool is_uri_reference(std::string_view text) {
  static const RE2 characters{R"(([^\x00-\x1f\x7f\\%]|%[[:xdigit:]]{2})*)"};
  static const RE2 form{
      R"(([a-zA-Z][a-zA-Z\d+.-]*:)?//([^/?#\s]*@)?(\[[^\]/]+\]|[^/?#\s:\[\]]*)(:\d*)?([/?#].*)?)"
      R"(|[a-zA-Z][a-zA-Z\d+.-]*:(/?([^/].*)?)|/([^/].*)?|[^:/?#]+(/.*)?|[^:/?#]*([?#].*)?)"};
  return RE2::FullMatch(text, characters) && RE2::FullMatch(text, form);
}

bool is_uri(std::string_view text) {
  static const RE2 scheme{R"(^[a-zA-Z][a-zA-Z\d+.-]*:)"};
  return RE2::PartialMatch(text, scheme) && is_uri_reference(text);
}

bool is_uri_template(std::string_view text) {
  static const RE2 form{R"(([^\x00-\x1f\\{}]|\{[^{}]*\})*)"};
  return RE2::FullMatch(text, form);
}

bool is_uuid(std::string_view text) {
  static const RE2 form{"[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"};
  return RE2::FullMatch(text, form);
}

bool is_regex(std::string_view text) {
  // A few bytes of a request can stand for a large program, and only the syntax matters here.
  RE2::Options options{RE2::Quiet};
  options.set_max_mem(4096);
  const RE2 compiled{text, options};
  return compiled.ok() || compiled.error_code() == RE2::ErrorPatternTooLarge;
}

bool is_pointer(std::string_view text) {
  static const RE2 form{"(/([^~/]|~[01])*)*"};
  return RE2::FullMatch(text, form);
}

bool is_relative_pointer(std::string_view text) {
  static const RE2 form{R"((0|[1-9]\d*)(#|(/([^~/]|~[01])*)*))"};
  return RE2::FullMatch(text, form);
}

}  // namespace

format_check find_format(std::string_view name) {
  static const std::map<std::string_view, format_check> checks{
      {"date", is_date},
      {"time", is_time},
      {"date-time", is_date_time},
      {"hostname", is_hostname},
      {"email", is_email},
      {"idn-email", is_email},
      {"ipv4", is_address<AF_INET>},
      {"ipv6", is_address<AF_INET6>},
      {"uri", is_uri},
      {"iri", is_uri},
      {"uri-reference", is_uri_reference},
      {"iri-reference", is_uri_reference},
      {"uri-template", is_uri_template},
      {"uuid", is_uuid},
      {"regex", is_regex},
      {"json-pointer", is_pointer},
      {"relative-json-pointer", is_relative_pointer}};
  const auto found = checks.find(name);
  return found == checks.end() ? nullptr : found->second;
}

}  // namespace eddy::json_schema
