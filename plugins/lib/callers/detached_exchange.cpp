#include "plugins/lib/callers/detached_exchange.hpp"

namespace eddy::callers {
namespace {

std::shared_ptr<exchange> exchange_like(const exchange& model) {
  auto made = std::make_shared<exchange>();
  made->id = model.id;
  made->policy = model.policy;
  made->user = model.user;
  made->from = model.from;
  made->on_failure = model.on_failure;
  // No response finds its way back from a detached exchange.
  if (made->on_failure.owner == failure_owner::requester) {
    made->on_failure.owner = failure_owner::input;
  }
  made->lane = model.lane;
  made->members = model.members;
  made->merged = model.merged.load();
  made->revocation = model.revocation;
  made->deadline = model.deadline.load();
  made->admitted = model.admitted.load();
  return made;
}

}  // namespace

std::shared_ptr<exchange> detached_exchange_for(const exchange& original) {
  auto made = exchange_like(original);
  made->unfinished = original.unfinished.take_another();
  made->observe_as(original);
  return made;
}

void detach(std::span<message> messages, const exchange& like, std::optional<std::uint64_t> lane) {
  std::shared_ptr<exchange> latest;
  for (auto& one : messages) {
    const auto& own = *one.meta.origin();
    if (!latest || latest->id.serial != own.id.serial || latest->id.issuer != own.id.issuer) {
      latest = exchange_like(like);
      latest->id = own.id;
      latest->lane = lane.value_or(own.lane);
      latest->request = own.request;
      latest->claims = own.claims;
      latest->trace = own.trace;
      latest->upstream = own.upstream;
      if (like.observed()) latest->recorder = own.recorder;
    }
    one.meta.rebind(latest);
  }
}

}  // namespace eddy::callers
