#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/async/cancellation.hpp"
#include "core/base/limits.hpp"
#include "core/base/memory_budget.hpp"
#include "core/base/time.hpp"
#include "core/http/credentials.hpp"
#include "core/http/http_request.hpp"
#include "core/message/owned_keys.hpp"

namespace eddy {

class exchange_state;

namespace plugin {
class cache;
}  // namespace plugin

/// Names a request in logs, error bodies and archives. Unique across processes and machines.
struct request_id {
  std::uint64_t issuer = 0;
  std::uint64_t serial = 0;

  static request_id next();
  /// 32 hexadecimal digits.
  std::string text() const;
};

/// What holds for every message in a pipeline. It ends with that pipeline, so whatever can outlast
/// one needs a copy.
struct pipeline_policy {
  eddy::limits limits;
  credential_names credentials;
  owned_keys owned;
  bool reject_errored = true;
  /// Folders in which a path computed from a message may lie, beside the working directory.
  std::vector<std::string> file_roots;
  std::shared_ptr<memory_budget> memory = std::make_shared<memory_budget>();
  /// By label. They end with the pipeline.
  std::map<std::string, std::weak_ptr<const plugin::cache>, std::less<>> caches;

  static const pipeline_policy& defaults();
};

/// Who is behind a message, which decides how hard its delivery is tried.
enum class sender : std::uint8_t {
  input,   ///< Nobody waits. Order is kept, and delivery is retried until it succeeds.
  caller,  ///< A caller waits for the outcome, until the deadline.
  mirror,  ///< A shadow copy, which is tried once.
};

/// One request, or one read of an input, shared by all the messages that stem from it.
struct exchange {
  exchange() = default;
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  request_id id = request_id::next();
  const pipeline_policy* policy = &pipeline_policy::defaults();
  sender from = sender::input;
  /// For an input: whether temporary failures are retried, or go to the dead letters too.
  bool replays = true;
  /// For an input: whether it sends a response on to whoever asked.
  bool replies = false;
  /// For an input: whether it sets permanent failures aside itself, so that no output does.
  bool keeps_failures = false;
  /// For an input: deliveries in one lane keep their order, and those in others pass them.
  std::uint64_t lane = 0;
  /// For an input: its own mark of what it read, for when that is acknowledged.
  std::uint64_t receipt = 0;
  /// For an input that can read the messages again: once this is true, failures are not retried.
  std::shared_ptr<const std::atomic<bool>> revocation;
  std::optional<http_request> request;
  /// It only ever moves later, while a streamed body keeps arriving.
  std::atomic<instant> deadline = never;
  /// Whether it was let in while there was room to store it, so that it is stored even if that
  /// room has filled since. It may have had side effects by then.
  mutable std::atomic<bool> admitted = false;
  /// Whether a `tap` records the response, even if nobody else takes it.
  mutable std::atomic<bool> tapped = false;
  /// Fired when the caller hangs up, or has been answered without the pipeline.
  cancellation caller_gone;
  /// Passes a 1xx on to the caller, while there is one. For the caller's shard only.
  std::function<void(unsigned status, const header_block& headers)> send_informational;
  /// Keeps the pipeline from stopping while any of these messages is in it.
  usage_counter::reservation unfinished;

  bool caller_waits() const { return from == sender::caller; }

  /// Whether a response would reach anyone.
  bool wants_response() const { return caller_waits() || replies; }

  bool revoked() const { return revocation && *revocation; }

  /// Whether a call not yet made has lost its purpose.
  bool abandoned() const {
    return caller_gone.fired() || revoked() || clock::now() >= deadline.load();
  }

  /// What components have noted of this exchange. It is made when first asked for.
  exchange_state& state() const;
  bool has_state() const { return state_.load(std::memory_order_acquire) != nullptr; }

 private:
  mutable std::atomic<exchange_state*> state_ = nullptr;
};

}  // namespace eddy
