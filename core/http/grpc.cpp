#include "core/http/grpc.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/big_endian.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::grpc {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<char, duration>, 6> timeout_units{
    {{'n', 1ns}, {'u', 1us}, {'m', 1ms}, {'S', 1s}, {'M', 1min}, {'H', 1h}}};

constexpr std::uint32_t max_timeout_count = 99'999'999;

}  // namespace

bool is_content_type(std::string_view type) {
  return equal_ignoring_case(take_front(type, content_type.size()), content_type) &&
         (type.empty() || type.front() == '+' || type.front() == ';');
}

std::optional<duration> parse_timeout(std::string_view text) {
  if (text.empty()) return std::nullopt;
  const auto count = number_from<std::uint32_t>(text.substr(0, text.size() - 1));
  for (const auto& [letter, unit] : timeout_units) {
    if (letter != text.back() || !count || *count > max_timeout_count) continue;
    return *count > duration::max() / unit ? duration::max() : unit * *count;
  }
  return std::nullopt;
}

std::string format_timeout(duration left) {
  left = std::max<duration>(left, 1ns);
  // Even the longest duration fits in hours.
  const auto [letter, unit] = *std::ranges::find_if(
      timeout_units, [&](const auto& one) { return left / one.second <= max_timeout_count; });
  return std::to_string(left / unit) + letter;
}

std::optional<code> status_in(const header_block& headers, const header_block* trailers) {
  auto text = trailers != nullptr ? trailers->find("Grpc-Status") : std::nullopt;
  if (!text) text = headers.find("Grpc-Status");
  if (!text) return std::nullopt;
  const auto number = number_from<std::uint8_t>(*text);
  return number && code{*number} <= code::unauthenticated ? code{*number} : code::unknown;
}

header_block status_fields(code status, std::string_view message) {
  header_block fields;
  fields.add_trusted("Grpc-Status", std::to_string(static_cast<unsigned>(status)));
  if (!message.empty()) {
    fields.add_trusted("Grpc-Message", percent_encode(message, " !\"#$&'()*+,/:;<=>?@[]^`{|}"));
  }
  return fields;
}

code code_for(unsigned http_status) {
  switch (http_status) {
    case 400:
    case 415:
    case 422:
      return code::invalid_argument;
    case 401:
      return code::unauthenticated;
    case 403:
      return code::permission_denied;
    case 404:
    case 405:
    case 501:
      return code::unimplemented;
    case 408:
    case 504:
      return code::deadline_exceeded;
    case 413:
    case 414:
    case 429:
    case 431:
      return code::resource_exhausted;
    case 500:
      return code::internal;
    case 502:
    case 503:
      return code::unavailable;
    default:
      return code::unknown;
  }
}

unsigned http_status_for(code status) {
  switch (status) {
    case code::ok:
      return 200;
    // A caller chooses its deadline, so that must not count against a server.
    case code::cancelled:
    case code::deadline_exceeded:
    case code::aborted:
      return 408;
    case code::unauthenticated:
      return 401;
    case code::permission_denied:
      return 403;
    case code::resource_exhausted:
      return 429;
    case code::unknown:
    case code::internal:
    case code::data_loss:
      return 500;
    case code::unavailable:
      return 503;
    default:
      return 400;
  }
}

unsigned effective_status(unsigned status, const header_block& headers, const payload& body) {
  if (status != 200 || !is_content_type(body.content_type)) return status;
  if (const auto known = status_in(headers, body.trailers.get())) return http_status_for(*known);
  // A whole response without a status has failed.
  return body.stream ? status : 500;
}

std::string frame(std::string_view message) {
  auto framed = '\0' + to_big_endian32(static_cast<std::uint32_t>(message.size()));
  return framed.append(message);
}

}  // namespace eddy::grpc
