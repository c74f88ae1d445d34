#pragma once

#include <condition_variable>
#include <filesystem>
#include <mutex>
#include <string>
#include <thread>

#include "core/telemetry/metrics.hpp"
#include "plugins/lib/archive/shipping_marks.hpp"
#include "plugins/lib/health/service_health.hpp"
#include "plugins/lib/s3/blocking_client.hpp"

namespace eddy::archive {

/// The `s3` field of `file_archive`.
struct shipping_fields : s3::bucket_fields {
  std::string prefix;
  std::string storage_class;
  duration period = std::chrono::minutes{10};

  static void describe(config::spec<shipping_fields>& spec);
};

/// Copies a folder's sealed segments to a bucket, oldest first, on a thread of its own.
///
/// A segment's key follows from the segment, so shipping it twice, as after a crash, does no harm.
class shipper {
 public:
  /// `unshipped` is a gauge of the sealed segments that wait.
  shipper(const std::filesystem::path& folder, const shipping_fields& to, s3::bucket_access bucket,
          metrics::meter unshipped, const plugin::host& owner);
  shipper(const shipper&) = delete;
  shipper& operator=(const shipper&) = delete;
  /// Blocks for a few seconds at most, to ship what is left.
  ~shipper();

  const shipping_marks& marks() const { return marks_; }

  /// Has it look for segments to ship. Safe from any thread.
  void wake();

 private:
  /// Returns false once it is to drain.
  bool wait_for_work(std::optional<duration> retry_gap);
  void run();
  std::vector<std::filesystem::path> list_unshipped() const;
  result<void> ship_all();
  result<void> ship(const std::filesystem::path& path);

  std::filesystem::path folder_;
  std::string prefix_;
  std::string storage_class_;
  shipping_marks marks_;
  s3::blocking_client client_;
  metrics::meter unshipped_;
  service_health health_{{"the S3 bucket", "s3"}};

  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool draining_ = false;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace eddy::archive
