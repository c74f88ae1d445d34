#pragma once

#include <cstddef>

#include "core/base/error.hpp"
#include "core/base/fair_budget.hpp"
#include "core/message/exchange.hpp"

namespace eddy {

class metadata;

/// Charges bodies to a pipeline's `limits.max_buffered_bytes`, for one route and client.
///
/// It converts from an exchange, or from a message's metadata. Made from a policy alone, it has no
/// user, and so no access to the budget's reserve.
class memory_account {
 public:
  memory_account(const pipeline_policy& policy, budget_user user = {})
      : policy_{&policy}, user_{user} {}
  memory_account(const exchange& origin) : memory_account{*origin.policy, origin.user} {}
  memory_account(const metadata& keys);

  const pipeline_policy& policy() const { return *policy_; }
  budget_user user() const { return user_; }

  /// Returns a reservation for bytes that are in memory already. They are never refused.
  fair_budget::reservation take(std::size_t bytes) const {
    fair_budget::reservation taken{budget(), user_};
    grow(taken, bytes);
    return taken;
  }
  void grow(fair_budget::reservation& held, std::size_t bytes) const { held.grow(bytes, size()); }
  bool try_grow(fair_budget::reservation& held, std::size_t bytes) const {
    return held.try_grow(bytes, size());
  }
  bool has_room(std::size_t bytes) const { return budget().has_room(user_, bytes, size()); }

  /// Whether room is short, and this route or client holds more than its share.
  bool crowds_others() const;

  /// Whether bytes that cannot be refused, such as responses, have taken the budget so far past its
  /// limit that this user must start nothing more.
  bool overdrawn() const { return budget().used() > size().limit && far_over_limit(); }

 private:
  fair_budget& budget() const { return policy_->memory->bodies; }
  budget_size size() const { return memory_size(policy_->limits.max_buffered_bytes); }
  bool far_over_limit() const;

  const pipeline_policy* policy_;
  budget_user user_;
};

inline error budget_spent() {
  return {fault::unavailable, "the bodies in memory fill limits.max_buffered_bytes"};
}

}  // namespace eddy
