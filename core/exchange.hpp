#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>

#include "core/credentials.hpp"
#include "core/http_request.hpp"
#include "core/limits.hpp"
#include "core/tally.hpp"
#include "core/time.hpp"

namespace eddy {

/// Names a request in logs, error bodies and archives. Unique across processes and machines.
struct request_id {
  std::uint64_t issuer = 0;
  std::uint64_t serial = 0;

  static request_id next();
  /// 32 hexadecimal digits.
  std::string text() const;
};

/// What a pipeline's config says about every message in it.
struct policy {
  eddy::limits limits;
  credential_names credentials;
  bool refuse_flagged = true;

  static const policy& defaults();
};

/// One request, or one read of an input, shared by all the messages that stem from it.
struct exchange {
  request_id id = request_id::next();
  const policy* rules = &policy::defaults();
  /// Present exactly when a caller waits for the outcome.
  std::optional<http_request> request;
  instant deadline = never;
  std::atomic<bool> hung_up = false;
  /// Keeps the pipeline from stopping while any of these messages is in it.
  tally::share unfinished;

  bool caller_waits() const { return request.has_value(); }

  /// Whether a call not yet made has lost its purpose.
  bool abandoned() const {
    return hung_up.load(std::memory_order_relaxed) || clock::now() >= deadline;
  }
};

}  // namespace eddy
