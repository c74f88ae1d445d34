#include "net/socket/connection_limit.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <arpa/inet.h>
#include <sys/resource.h>

namespace eddy::net {

std::size_t raise_descriptor_limit() {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  if (::setrlimit(RLIMIT_NOFILE, &descriptors) != 0) ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return descriptors.rlim_cur;
}

std::uint32_t client_id(std::string_view ip) {
  std::array<char, sizeof(in6_addr)> bytes{};
  const bool is_v6 = ip.find(':') != std::string_view::npos &&
                     ::inet_pton(AF_INET6, std::string{ip}.c_str(), bytes.data()) == 1;
  return budget_user::id_of(is_v6 ? std::string_view{bytes.data(), bytes.size() / 2} : ip);
}

bool connection_slot::assign(std::uint32_t route) {
  user_.route = route;
  if (limit_ == nullptr) return true;
  regular_.reassign(user_, limit_->size_);
  if (!spare()) return true;
  if (!regular_.try_grow(1, limit_->size_)) return false;
  spare_ = {};
  return true;
}

std::optional<connection_slot> connection_slot::another(std::size_t count) const {
  connection_slot slot;
  slot.user_ = user_;
  if (limit_ == nullptr || count == 0) return slot;
  slot.regular_ = fair_budget::reservation{limit_->regular_, user_};
  if (!slot.regular_.try_grow(count, limit_->size_)) return std::nullopt;
  return slot;
}

bool connection_slot::room_is_short() const { return limit_ != nullptr && limit_->room_is_short(); }

fair_budget::standing connection_slot::standing() const {
  if (limit_ == nullptr) return {true, true};
  return limit_->regular_.standing_of(user_, limit_->size_);
}

connection_limit::connection_limit(std::size_t descriptors) {
  // Half of what is kept back is for eddy's own files. The rest is for the reserve and the spares.
  const auto kept_back = std::max(std::min<std::size_t>(256, descriptors / 2), descriptors / 16);
  size_ = {.limit = (descriptors - kept_back) / 2, .reserve = kept_back * 3 / 16};
  max_spare_ = std::clamp<std::size_t>(kept_back / 8, 1, 256);
}

connection_slot connection_limit::slot_for(std::uint32_t client) {
  connection_slot slot;
  slot.limit_ = this;
  slot.user_.client = client;
  slot.regular_ = fair_budget::reservation{regular_, slot.user_};
  return slot;
}

std::optional<connection_slot> connection_limit::take_regular(std::uint32_t client) {
  auto slot = slot_for(client);
  if (!slot.regular_.try_grow(1, size_)) return std::nullopt;
  return slot;
}

std::optional<connection_slot> connection_limit::take_spare(std::uint32_t client) {
  auto slot = slot_for(client);
  slot.spare_ = usage_counter::reservation{spare_};
  if (!slot.spare_.grow(1, max_spare_)) return std::nullopt;
  return slot;
}

}  // namespace eddy::net
