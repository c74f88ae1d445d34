#include "plugins/lib/s3/bucket_health.hpp"

namespace eddy::s3 {
namespace {

constexpr std::chrono::milliseconds probe_interval{500};

}  // namespace

struct bucket_health::probe {
  std::shared_ptr<bucket_health> health;
  std::weak_ptr<client> through;
  duration timeout;
  const plugin::host* here;

  /// Whether its output has ended. Another copy of the output may then take over.
  bool ended() const {
    if (!through.expired()) return false;
    health->state_.forget_failure();
    health->probing_ = false;
    return true;
  }
};

std::optional<error> bucket_health::refusal() const {
  if (!state_.is_down()) return std::nullopt;
  return error{fault::unavailable, "the S3 bucket is down"};
}

void bucket_health::suspect(const std::shared_ptr<client>& through, duration timeout,
                            const plugin::host& here) {
  if (!probing_.exchange(true)) run({shared_from_this(), through, timeout, &here});
}

detached bucket_health::run(probe next) {
  if (next.ended()) co_return;
  // Unlike a response to HEAD, this one says why it fails. A key that may only write gets
  // AccessDenied, which is no outage.
  const request listing_one{.method = "GET", .query = {{"list-type", "2"}, {"max-keys", "1"}}};
  auto sending = next.through.lock()->send(listing_one, next.timeout);
  const auto answer = co_await sending;
  if (next.ended()) co_return;

  if (!answer && answer.error().outage) {
    next.health->state_.report_down(answer.error());
    next.here->loop.after(probe_interval, [next] { run(next); });
  } else {
    next.health->state_.report_up();
    next.health->probing_ = false;
  }
}

}  // namespace eddy::s3
