#include <algorithm>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include "app/archive/exports.hpp"
#include "app/archive/original_request.hpp"
#include "app/archive/terminal.hpp"
#include "core/encoding/base64.hpp"

namespace eddy::app {
namespace {

bool is_plain(std::string_view text) { return one_line(text, text.size() + 3) == text; }

std::string in_quotes(std::string_view text) {
  return '\'' + boost::replace_all_copy(std::string{text}, "'", R"('\'')") + '\'';
}

/// Returns a word that gives these bytes in any POSIX shell, and shows no control character.
std::string shell_word(std::string_view text) {
  if (is_plain(text)) return in_quotes(text);
  return fmt::format(R"x("$(printf %s {} | base64 -d)")x", base64_encode(text));
}

}  // namespace

std::string curl_invocation(const archive::record& one) {
  // Linux allows 128 KiB in an argument, and the shell's own `printf` takes any length.
  constexpr std::size_t longest_argument = 100'000;
  const auto headers = headers_to_resend(one);
  const auto body = one.request().body().value_or("");
  const bool pipes_body = body.size() > longest_argument || !is_plain(body);

  std::string line = pipes_body ? "printf %s " + base64_encode(body) + " | base64 -d | " : "";
  line += "curl --globoff --path-as-is";
  if (one.method() == "HEAD") {
    line += " --head";
  } else if (one.method() != (body.empty() ? "GET" : "POST")) {
    line += " -X " + shell_word(one.method());
  }
  line += ' ' + shell_word(url_of(one));
  for (const auto& [name, content] : headers) {
    if (same_header(name, "Accept-Encoding")) {
      line += " --compressed";
    } else {
      line += " -H " + shell_word(content.empty() ? fmt::format("{};", name)
                                                  : fmt::format("{}: {}", name, content));
    }
  }
  if (!body.empty()) {
    if (!headers.find("Content-Type")) line += " -H 'Content-Type:'";
    line += pipes_body ? " --data-binary @-" : " --data-raw " + in_quotes(body);
  }
  return line;
}

std::string curl_command(const archive::record& one) {
  const auto line = curl_invocation(one);
  auto lacking = missing_parts(one, one);
  if (!is_token(one.method())) lacking.emplace_back("request.method");
  if (!one.request().body()) lacking.emplace_back("request.body");
  if (!has_host(one)) lacking.emplace_back("request.headers.Host");
  if (lacking.empty()) return line + '\n';
  return fmt::format("# Masked or cut ({}): {}\n",
                     one_line(fmt::to_string(fmt::join(lacking, ", ")), 200), line);
}

}  // namespace eddy::app
