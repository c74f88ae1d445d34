#include "core/http/multipart_syntax.hpp"

#include "core/base/text.hpp"

namespace eddy::multipart {

std::optional<header_parameter> find_parameter(std::string_view header, std::string_view wanted) {
  for (auto at = header.find(';'); at != std::string_view::npos; at = header.find(';', at)) {
    const auto equals = header.find_first_of("=;", at + 1);
    if (equals == std::string_view::npos) break;
    const auto name = trim(header.substr(at + 1, equals - at - 1));
    at = equals;
    if (header[equals] == ';') continue;
    header_parameter found;
    if (header.substr(++at).starts_with('"')) {
      for (++at; at < header.size() && header[at] != '"'; ++at) {
        const auto pair = header.substr(at, 2);
        if (pair == R"(\")" || pair == R"(\\)") ++at;
        found.content += header[at];
      }
    } else {
      found.content = trim(header.substr(at, header.find(';', at) - at));
    }
    found.raw = header.substr(0, header.find(';', at)).substr(equals + 1);
    if (equal_ignoring_case(name, wanted)) return found;
  }
  return std::nullopt;
}

std::optional<std::string> parameter(std::string_view header, std::string_view wanted) {
  const auto found = find_parameter(header, wanted);
  return found ? std::optional{found->content} : std::nullopt;
}

std::string_view take_line(std::string_view& rest) {
  auto line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

std::optional<delimiter> find_delimiter(std::string_view body, std::string_view marker,
                                        std::size_t from) {
  for (auto at = find_text(body, marker, from); at != std::string_view::npos;
       at = find_text(body, marker, from)) {
    auto rest = body.substr(at + marker.size());
    const auto tail = trim(take_line(rest));
    from = body.size() - rest.size();
    if (at != 0 && body[at - 1] != '\n') continue;
    if (tail.empty() || tail == "--") return delimiter{at, from, tail == "--"};
  }
  return std::nullopt;
}

}  // namespace eddy::multipart
