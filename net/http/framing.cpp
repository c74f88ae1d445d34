#include "net/http/framing.hpp"

#include <array>
#include <ctime>

namespace eddy::net {

response_framing framing_of(const http_response& response, const payload& body, bool to_head) {
  const auto status = response.status;
  if (status < 200 || status == 204) return {.sends_body = false};
  if (status == 205) return {.sends_body = false, .length = 0};
  if (!to_head && status != 304) return {.length = length_of(body)};
  if (!body.bytes.empty() && status != 304)
    return {.sends_body = false, .length = body.bytes.size()};
  return {.sends_body = false, .length = response.omitted_length};
}

std::string_view date_line() {
  thread_local std::time_t formatted_at = 0;
  thread_local std::array<char, 64> line;
  thread_local std::size_t size = 0;
  if (const auto now = std::time(nullptr); now != formatted_at) {
    std::tm parts{};
    ::gmtime_r(&now, &parts);
    size = std::strftime(line.data(), line.size(), "Date: %a, %d %b %Y %T GMT\r\n", &parts);
    formatted_at = now;
  }
  return {line.data(), size};
}

std::string_view date_value() {
  constexpr std::string_view name = "Date: ";
  const auto line = date_line();
  return line.substr(name.size(), line.size() - name.size() - 2);
}

}  // namespace eddy::net
