#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "plugins/lib/s3/client.hpp"

namespace eddy::s3 {

/// A client for a thread that may block, and for large objects. Each request has a connection of
/// its own.
class blocking_client {
 public:
  explicit blocking_client(bucket_access bucket) : bucket_{std::move(bucket)} {}

  /// Makes up to three attempts, as `client::send` does one.
  result<response> send(const request& asked) const;

  /// Returns the objects whose keys are `prefix` and a name without a slash that sorts after
  /// `after`.
  result<std::vector<listed_object>> list(const std::string& prefix, std::string_view after) const;

  /// Makes the request in progress, and any later one, fail soon. Safe from any thread.
  void stop() { stopped_ = true; }
  bool stopped() const { return stopped_; }

 private:
  bucket_access bucket_;
  std::atomic<bool> stopped_ = false;
};

}  // namespace eddy::s3
