#pragma once

#include <memory>

#include "core/message/body_stream.hpp"
#include "net/socket/stream.hpp"

namespace eddy::net {

/// The body of a 101: the upstream's connection, which now speaks another protocol.
class tunnel final : public body_stream {
 public:
  explicit tunnel(std::shared_ptr<stream> upstream) : upstream_{std::move(upstream)} {}

  /// Copies bytes both ways, until both sides finish, one breaks, or `idle_timeout` passes.
  future<void> join(stream& caller, duration idle_timeout, memory_account account);

  std::optional<std::uint64_t> length() const override { return std::nullopt; }
  future<result<std::string_view>> read() override;
  bool untouched() const override { return true; }
  void abort() override { upstream_->close(); }

 private:
  future<void> copy(stream& from, stream& to, duration idle_timeout, memory_account account);

  std::shared_ptr<stream> upstream_;
  instant idle_until_ = never;
};

}  // namespace eddy::net
