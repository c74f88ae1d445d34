#include "actors/server/refusals.hpp"

#include <algorithm>
#include <array>

#include "actors/protocol.hpp"
#include "actors/server/final_response.hpp"
#include "core/base/text.hpp"

namespace eddy::actors {
namespace {

/// Anyone can cause a refusal, so the caller must not choose how large its record is.
constexpr std::size_t max_recorded_header_bytes = 8192;

bool is_plain_header(std::string_view name) {
  constexpr std::array plain{
      "Accept", "Accept-Encoding", "Accept-Language", "Content-Length",  "Content-Type", "Host",
      "Origin", "traceparent",     "User-Agent",      "X-Forwarded-For", "X-Request-Id"};
  return std::ranges::any_of(plain, [&](auto one) { return equal_ignoring_case(one, name); });
}

/// The route's processors have not run, and may be what keeps a header from the archive. A header
/// that does not fit is left out whole, since a redaction may not recognise a part of it.
header_block recorded_headers(const header_block& sent, bool has_processors) {
  header_block kept;
  auto room = max_recorded_header_bytes;
  for (const auto& [name, content] : sent) {
    const auto size = name.size() + content.size();
    if (size > room || (has_processors && !is_plain_header(name))) continue;
    room -= size;
    kept.add_trusted(name, content);
  }
  return kept;
}

}  // namespace

void archive_refusal(const mounted_route& mounted, const exchange& call,
                     const http_response& sent) {
  // The record has an exchange of its own, so that it does not depend on the caller's connection.
  const auto origin = std::make_shared<exchange>();
  origin->id = call.id;
  origin->policy = mounted.owner->context->policy;
  origin->user = call.user;
  origin->from = sender::mirror;
  auto& request = origin->request.emplace(*call.request);
  request.abridged = true;
  request.target.resize(std::min(request.target.find('?'), request.target.size()));
  request.headers = recorded_headers(call.request->headers, mounted.has_processors);
  offer_preview(*origin, {sent.status, sent.headers});
  origin->deadline = from_now(std::chrono::seconds{5});
  origin->unfinished = mounted.unfinished->take();
  delivery job{origin};
  job.messages.emplace_back("", metadata{origin});
  tell(mounted.refusals, deliver{{}, std::move(job)});
}

}  // namespace eddy::actors
