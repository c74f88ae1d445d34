#include "app/replay/planner.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "app/archive/original_request.hpp"
#include "app/mapping_flag.hpp"
#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"
#include "net/http/url.hpp"

namespace eddy::app {
namespace {

constexpr std::string_view header_part = "request.headers.";

tl::unexpected<std::string> skip(std::string reason) { return tl::unexpected{std::move(reason)}; }

std::string explain(std::string_view part) {
  if (part.starts_with(header_part)) {
    return fmt::format("the header {} is masked; see -H", part.substr(header_part.size()));
  }
  if (part == "request") return "the record is only an outline of the request; see --incomplete";
  const auto* place = part.starts_with("request.body") ? "body" : "URL";
  return fmt::format("the {} is masked or cut; see --mapping and --incomplete", place);
}

/// A server could resolve dot segments to a path outside the URL that was given. A bad escape or a
/// fragment could hide one.
bool stays_under_base(const std::string& target) {
  const auto path = percent_decode(std::string_view{target}.substr(0, target.find('?')));
  return target.starts_with('/') && target.find('#') == std::string::npos && path &&
         !net::has_dot_segment(*path);
}

}  // namespace

planner::planner(const planner_flags& flags)
    : methods_{flags.methods}, sends_incomplete_{flags.incomplete} {
  for (const auto& method : methods_) {
    if (!is_token(trim(method)))
      throw std::invalid_argument{"--methods: expected a list such as GET,POST"};
  }
  for (const std::string_view field : flags.headers) {
    const auto colon = field.find(':');
    const auto name = trim(field.substr(0, colon));
    if (colon == std::string_view::npos || !is_token(name)) {
      throw std::invalid_argument{"-H: expected 'Name: value', or 'Name:' to send none"};
    }
    if (is_hop_by_hop(name) || same_header(name, "Content-Length")) {
      throw std::invalid_argument{fmt::format("-H: eddy sets {} itself", name)};
    }
    headers_.emplace_back(name, trim(field.substr(colon + 1)));
  }
  if (!flags.mapping.empty()) mapping_ = compile_or_explain(flags.mapping, "--mapping");
}

tl::expected<archive::record, std::string> planner::edit(const archive::record& stored) {
  if (!mapping_) return stored;
  const auto subject = message_of(stored);
  const auto mapped = mapping_->apply({&subject, 1}, 0, &subject);
  if (mapped && !*mapped) return skip("--mapping deleted it");
  auto edited = mapped.and_then([](const auto& made) { return made->json(); })
                    .and_then([](const value* document) { return archive::record::of(*document); });
  if (edited) return std::move(*edited);
  mapping_failures_.add(concatenate({stored.id(), ": ", edited.error().reason()}));
  return skip("--mapping failed");
}

auto planner::request_for(const archive::record& stored, const archive::record& edited) const
    -> tl::expected<std::shared_ptr<net::upstream_request>, std::string> {
  const auto method = edited.method();
  const auto is_allowed = [&](std::string_view name) {
    return trim(name) == "*" || equal_ignoring_case(trim(name), method);
  };
  if (!is_token(method)) return skip("it is not an HTTP request");
  if (std::ranges::none_of(methods_, is_allowed)) {
    return skip(fmt::format("the method is {}; see --methods", method));
  }
  if (stored.status() == 101 || method == "CONNECT")
    return skip("it opens a WebSocket or a tunnel");

  auto request = std::make_shared<net::upstream_request>(std::string{method}, edited.target(),
                                                         headers_to_resend(edited));
  for (const std::string_view part : missing_parts(stored, edited)) {
    const auto name = part.starts_with(header_part) ? part.substr(header_part.size()) : "";
    const auto gives = [&](const auto& field) { return same_header(field.first, name); };
    if (!sends_incomplete_ && std::ranges::none_of(headers_, gives)) return skip(explain(part));
    request->headers.remove(name);
  }
  for (const auto& [name, content] : headers_) request->headers.remove(name);
  for (const auto& [name, content] : headers_) {
    if (!content.empty()) request->headers.add(name, content);
  }
  if (!stays_under_base(request->target) || !request->checked_host()) {
    return skip("its URL or Host is not valid");
  }
  auto body = edited.request().body();
  if (!body) return skip("its body is not valid base64");
  // The client tells a gRPC call by its body's type.
  const auto type = request->headers.find("Content-Type").value_or("");
  request->body = body->empty() && type.empty()
                      ? no_body_
                      : std::make_shared<payload>(std::move(*body), std::string{type});
  return request;
}

std::optional<planned_request> planner::plan(archive::record stored, bool keeps_record) {
  constexpr std::size_t max_reasons = 50;
  auto request =
      edit(stored).and_then([&](const auto& edited) { return request_for(stored, edited); });
  if (request) {
    return planned_request{stored.time(),
                           keeps_record ? std::optional{std::move(stored)} : std::nullopt,
                           std::move(*request)};
  }
  const bool has_room = skipped_.size() < max_reasons || skipped_.contains(request.error());
  ++skipped_[has_room ? request.error() : "other reasons"];
  return std::nullopt;
}

}  // namespace eddy::app
