#include "actors/server/refusals.hpp"

#include "actors/protocol.hpp"

namespace eddy::actors {

void archive_refusal(const mounted_route& mounted, const exchange& call,
                     const http_response& sent) {
  // The record has an exchange of its own, so that it does not depend on the caller's connection.
  const auto origin = std::make_shared<exchange>();
  origin->id = call.id;
  origin->policy = mounted.owner->context->policy;
  origin->user = call.user;
  origin->from = sender::mirror;
  origin->request = call.request;
  origin->deadline = from_now(std::chrono::seconds{5});
  origin->unfinished = call.unfinished.take_another();

  delivery job{origin};
  job.messages.emplace_back("", metadata{origin});
  job.answer = response{job.messages, sent.status, sent.headers};
  tell(mounted.refusals, deliver{{}, std::move(job)});
}

}  // namespace eddy::actors
