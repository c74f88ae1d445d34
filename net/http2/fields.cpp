#include "net/http2/fields.hpp"

#include <utility>

#include <fmt/format.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/http/grpc.hpp"
#include "net/http/url.hpp"

namespace eddy::net::http2 {
namespace {

/// What RFC 9113 adds to each field when it measures a header list.
constexpr std::size_t field_overhead = 32;

bool same_authority(std::string_view a, std::string_view b, bool secure) {
  const std::string_view usual_port = secure ? ":443" : ":80";
  if (a.ends_with(usual_port)) a.remove_suffix(usual_port.size());
  if (b.ends_with(usual_port)) b.remove_suffix(usual_port.size());
  return equal_ignoring_case(a, b);
}

/// Appends `more`, which starts with a separator, to the Cookie field.
header_block with_cookies(const header_block& headers, std::string_view more) {
  header_block joined;
  for (const auto& [name, value] : headers) {
    if (name != "Cookie") {
      joined.add_trusted(name, value);
    } else {
      joined.add_trusted(name, concatenate({value, more.substr(value.empty() ? 2 : 0)}));
    }
  }
  return joined;
}

}  // namespace

void received_fields::add(std::string_view name, std::string_view value, subject what,
                          std::size_t limit) {
  size += name.size() + value.size() + field_overhead;
  if (size > limit) {
    path_too_long_ |= name == ":path";
    return;
  }
  if (name.starts_with(':')) return add_pseudo(name, value);
  if (name == "content-length") content_length = number_from<std::uint64_t>(value);
  announces_trailers |= name == "trailer";
  if (what == subject::request ? note_request_field(name, value) : !is_hop_by_hop(name)) {
    headers.add_capitalised(name, value);
  }
}

void received_fields::add_pseudo(std::string_view name, std::string_view value) {
  if (name == ":status") {
    status = number_from<unsigned>(value).value_or(0);
  } else if (name == ":method") {
    method_ = value;
  } else if (name == ":path") {
    path_ = value;
  } else if (name == ":authority") {
    has_authority_ = true;
    headers.add_trusted("Host", value);
  } else if (name == ":scheme") {
    secure_ = equal_ignoring_case(value, "https");
    if (!secure_ && !equal_ignoring_case(value, "http")) {
      violation_ = protocol_error{400, "the scheme is neither http nor https"};
    }
  }
}

bool received_fields::note_request_field(std::string_view name, std::string_view value) {
  if (name == "cookie" && std::exchange(has_cookie_, true)) {
    // HTTP/2 may split the field, and HTTP/1 allows only one.
    if (!value.empty()) more_cookies_.append("; ").append(value);
    return false;
  }
  if (name == "host" && has_authority_) {
    if (!same_authority(value, headers.find("Host").value_or(""), secure_)) {
      violation_ = protocol_error{400, "the Host header differs from :authority"};
    }
    return false;
  }
  if (name == "content-type") is_grpc_ = grpc::is_content_type(value);
  if (name == "expect" && !value.empty()) {
    expects_continue = equal_ignoring_case(value, "100-continue");
    if (!expects_continue) violation_ = protocol_error{417, "only 100-continue can be expected"};
  }
  return true;
}

std::optional<protocol_error> received_fields::take_request(http_request& request,
                                                            std::size_t limit) {
  request.method = std::move(method_);
  request.target = std::move(path_);
  request.headers =
      more_cookies_.empty() ? std::move(headers) : with_cookies(headers, more_cookies_);
  request.http_2 = true;
  request.grpc = is_grpc_;

  if (size > limit) {
    return protocol_error{path_too_long_ ? 414U : 431U,
                          fmt::format("the {} is larger than limits.max_header_bytes ({} bytes)",
                                      path_too_long_ ? "path" : "header", limit)};
  }
  if (violation_) return violation_;
  if (request.method == "CONNECT") return protocol_error{501, "CONNECT is not served"};
  if (auto checked = normalise_target(request); !checked) {
    return protocol_error{400, checked.error().summary};
  }
  if (const auto text = is_grpc_ ? request.headers.find("Grpc-Timeout") : std::nullopt) {
    const auto timeout = grpc::parse_timeout(*text);
    if (!timeout) return protocol_error{400, "grpc-timeout is not up to 8 digits and a unit"};
    request.deadline = from_now(*timeout);
  }
  return std::nullopt;
}

}  // namespace eddy::net::http2
