#include "actors/server/refusals.hpp"

#include "actors/protocol.hpp"
#include "core/base/text.hpp"

namespace eddy::actors {

void archive_refusal(const mounted_route& mounted, const exchange& call, unsigned status) {
  // The record has an exchange of its own, so that it does not depend on the caller's connection.
  const auto origin = std::make_shared<exchange>();
  origin->id = call.id;
  origin->policy = mounted.owner->context->policy;
  origin->user = call.user;
  origin->from = sender::mirror;
  // The route's processors have not run, and may be what keeps a header or query from the archive.
  auto& request = origin->request.emplace(*call.request);
  request.target.resize(std::min(request.target.find('?'), request.target.size()));
  request.headers.remove_if([](const header& field) {
    return !equal_ignoring_case(field.name, "Host") &&
           !equal_ignoring_case(field.name, "User-Agent");
  });
  origin->deadline = from_now(std::chrono::seconds{5});
  origin->unfinished = mounted.unfinished->take();

  delivery job{origin};
  job.messages.emplace_back("", metadata{origin})
      .meta.adopt("http_status_code", status, meta_source::builtin);
  tell(mounted.refusals, deliver{{}, std::move(job)});
}

}  // namespace eddy::actors
