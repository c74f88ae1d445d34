#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "core/plugin/host.hpp"
#include "plugins/lib/health/service_health.hpp"
#include "plugins/lib/s3/client.hpp"

namespace eddy::s3 {

/// Whether a bucket is known to be down. All shards share one.
///
/// Only a probe of eddy's own decides that, so that no message can make others be refused.
class bucket_health : public std::enable_shared_from_this<bucket_health> {
 public:
  void open(const plugin::host& here) { state_.open(here.self, here.pipeline); }

  std::optional<error> refusal() const;

  /// Probes the bucket until it responds well or `through` ends, unless a probe is running.
  /// `here` must last as long as `through`.
  void suspect(const std::shared_ptr<client>& through, duration timeout, const plugin::host& here);

 private:
  struct probe;

  static detached run(probe next);

  service_health state_{{"the S3 bucket", "s3"}};
  std::atomic<bool> probing_ = false;
};

}  // namespace eddy::s3
