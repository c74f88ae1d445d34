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

/// Identifies a request in logs, error bodies and archives. Unique across processes and machines.
struct request_id {
  std::uint64_t issuer = 0;
  std::uint64_t serial = 0;

  static request_id next();
  /// 32 hexadecimal digits.
  std::string text() const;
};

/// The limits and other settings that apply to every message of a pipeline.
///
/// An exchange keeps its pipeline alive, so it may hold a pointer to the policy. Anything that can
/// outlive the pipeline needs a copy.
struct pipeline_policy {
  eddy::limits limits;
  credential_names credentials;
  owned_keys owned;
  bool reject_errored = true;
  /// The folders that a path computed from a message may point into, besides the working directory.
  std::vector<std::string> file_roots;
  std::shared_ptr<memory_budget> memory = std::make_shared<memory_budget>();
  /// The pipeline's caches, by label.
  std::map<std::string, std::weak_ptr<const plugin::cache>, std::less<>> caches;

  static const pipeline_policy& defaults();
};

/// Where a message came from. This decides whether a failed delivery is retried.
enum class sender : std::uint8_t {
  input,   ///< Nobody waits. Order is kept, and delivery is retried until it succeeds.
  caller,  ///< A caller waits for the outcome, until the deadline.
  mirror,  ///< A shadow copy, which is tried once.
};

/// One request, or one read of an input. All the messages that stem from it share this.
struct exchange {
  exchange() = default;
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  request_id id = request_id::next();
  const pipeline_policy* policy = &pipeline_policy::defaults();
  sender from = sender::input;
  /// For an input: whether temporary failures are retried. If not, they go to the dead letters.
  bool replays = true;
  /// For an input: whether it sends a response back, as a Kafka worker does.
  bool replies = false;
  /// For an input: whether it handles permanent failures itself, so that no output writes dead
  /// letters for them.
  bool keeps_failures = false;
  /// For an input: deliveries keep their order within a lane, such as a Kafka partition.
  std::uint64_t lane = 0;
  /// For an input: a number that identifies this read when it is acknowledged.
  std::uint64_t receipt = 0;
  /// For an input that can read its messages again, as after a rebalance. Once this is true, the
  /// messages are revoked: their failures are no longer retried.
  std::shared_ptr<const std::atomic<bool>> revocation;
  std::optional<http_request> request;
  /// Moves later with each piece of a streamed upload, and never earlier.
  std::atomic<instant> deadline = never;
  /// Whether the request passed the gate while the journal had room. It is then stored even if the
  /// journal has filled since, because it may already have had side effects.
  mutable std::atomic<bool> admitted = false;
  /// Whether a `tap` records the response, which is then needed even if no caller wants it.
  mutable std::atomic<bool> tapped = false;
  /// Fires when nobody waits any more: the caller hung up, timed out, or was cut off by a shutdown.
  cancellation caller_gone;
  /// Forwards a 1xx response to the caller. Null once the caller no longer waits. Call it only on
  /// the caller's shard.
  std::function<void(unsigned status, const header_block& headers)> send_informational;
  /// Keeps the pipeline from stopping while any message of this exchange is in it.
  usage_counter::reservation unfinished;

  bool caller_waits() const { return from == sender::caller; }

  /// Whether a response would reach anyone.
  bool wants_response() const { return caller_waits() || replies; }

  bool revoked() const { return revocation && *revocation; }

  /// Whether starting more work for this exchange would be pointless.
  bool abandoned() const {
    return caller_gone.fired() || revoked() || clock::now() >= deadline.load();
  }

  /// What components have recorded about this exchange. Allocated on first use.
  exchange_state& state() const;
  bool has_state() const { return state_.load(std::memory_order_acquire) != nullptr; }

 private:
  mutable std::atomic<exchange_state*> state_ = nullptr;
};

}  // namespace eddy
