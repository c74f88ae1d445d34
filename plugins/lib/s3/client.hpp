#pragma once

#include <memory>
#include <string>

#include "net/http/http_pool.hpp"
#include "plugins/lib/s3/bucket.hpp"
#include "plugins/lib/s3/response.hpp"

namespace eddy::s3 {

struct request {
  std::string method;
  /// Empty for a request about the bucket.
  std::string key;
  named_values query;
  header_block headers;
  std::shared_ptr<const payload> body = std::make_shared<const payload>();
  /// As `sha256_hex` gives it. Hashing is left to the sender, since a large body takes long.
  std::string body_sha256 = sha256_hex({});
};

/// Sends signed requests to one bucket, from one event loop. A call may outlive the client.
class client {
 public:
  client(scheduler& loop, bucket_access bucket, const pipeline_policy& policy);

  /// Makes one attempt, and reads the whole response. Fails unless the status is a 2xx.
  future<result<response>> send(const request& asked, duration timeout,
                                const cancellation* cancelled = nullptr);

 private:
  scheduler* loop_;
  bucket_access bucket_;
  signer signer_;
  std::shared_ptr<const pipeline_policy> policy_;
  std::shared_ptr<net::http_pool> pool_;
};

}  // namespace eddy::s3
