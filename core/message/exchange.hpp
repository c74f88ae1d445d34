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
#include "core/base/usage_counter.hpp"
#include "core/http/credentials.hpp"
#include "core/http/http_request.hpp"
#include "core/message/owned_keys.hpp"
#include "core/telemetry/trace_context.hpp"

namespace eddy {

class backlog_entry;
class exchange_state;
class upstream_usage;
class value;
struct http_response;
struct outcome;

namespace observe {
class recorder;
}  // namespace observe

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
  /// The request headers in which a guard names the caller. No caller may supply them.
  std::vector<std::string> identity_headers;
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
  source,      ///< Nobody waits. Deliveries start in order, and `failure_policy` applies.
  background,  ///< Work that has outlived its caller. `failure_policy` applies.
  caller,      ///< A caller waits for the outcome, until the deadline.
  mirror,      ///< A shadow copy, which is tried once.
};

/// Whether nobody would learn of a failure, so that the `failure_policy` applies.
constexpr bool is_unattended(sender from) {
  return from == sender::source || from == sender::background;
}

/// Who takes the messages of a failure that is not retried.
enum class failure_owner : std::uint8_t {
  dead_letters,
  input,      ///< The input, which keeps them in a journal or a topic of its own.
  requester,  ///< The input sends a response back, as a Kafka worker does.
};

/// What happens to failed messages that no caller waits for. `decide` applies it.
struct failure_policy {
  /// Whether a temporary failure is retried. If not, it counts as permanent.
  bool retries = true;
  failure_owner owner = failure_owner::dead_letters;
};

/// One request, or one read of an input. All the messages that stem from it share this.
struct exchange {
  exchange() = default;
  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange();

  request_id id = request_id::next();
  const pipeline_policy* policy = &pipeline_policy::defaults();
  /// For a caller: the route and the client address that its memory is counted for.
  budget_user user;
  sender from = sender::source;
  /// For a batch: how many deliveries were gathered in it. Their messages keep their own lanes.
  std::uint32_t members = 0;
  /// For a batch: whether a processor has left fewer messages, so that one may stand for several.
  mutable std::atomic<bool> merged = false;
  /// Whether a message was found to repeat another of this exchange, whose outcome it must share.
  mutable std::atomic<bool> has_duplicates = false;
  /// For an input: what happens to its failures.
  failure_policy on_failure;
  /// Whether the messages have been sent through processors again, which may have seen them before.
  mutable std::atomic<bool> reprocessed = false;
  /// For an input: deliveries keep their order within a lane, such as a Kafka partition.
  std::uint64_t lane = 0;
  /// For an input: a number that identifies this read when it is acknowledged.
  std::uint64_t receipt = 0;
  /// For an input that can read its messages again, as after a rebalance. Once this is true, the
  /// messages are revoked: their failures are no longer retried.
  std::shared_ptr<const std::atomic<bool>> revocation;
  /// For an input that is a backlog: the stored entry that the messages come from.
  std::shared_ptr<backlog_entry> entry;
  std::optional<http_request> request;
  /// The claims of the caller's token, once a guard has verified it. Otherwise null.
  std::shared_ptr<const value> claims;
  /// Moves later with each piece of a streamed upload, and never earlier.
  std::atomic<instant> deadline = never;
  /// Whether the request passed the gate while the journal had room. It is then stored even if the
  /// journal has filled since, because it may already have had side effects.
  mutable std::atomic<bool> admitted = false;
  /// Whether a `tap` records the response, which is then needed even if no caller wants it.
  mutable std::atomic<bool> tapped = false;
  /// Whether processors will run on the response, which must then not be a range or a 304.
  mutable std::atomic<bool> processes_response = false;

  /// Set while a gRPC stream is being relayed to an upstream that has not begun to respond.
  mutable std::atomic<bool> relays_grpc_stream = false;
  /// Fires when nobody waits any more: the caller hung up, timed out, or was cut off by a shutdown.
  cancellation caller_gone;
  /// Forwards a 1xx response to the caller. Null once the caller no longer waits. Call it only on
  /// the caller's shard.
  std::function<void(unsigned status, const header_block& headers)> send_informational;
  /// On a route with an `archive`: returns what the caller is sent if the pipeline ends with this
  /// outcome. Null if the caller has hung up. Call it only on the caller's shard.
  std::function<http_response(outcome&& ended)> preview_response;
  /// Keeps the pipeline from stopping while any message of this exchange is in it.
  usage_counter::reservation unfinished;

  // An input sets these four before it sends the messages, and they never change afterwards.
  /// With a tracer, the input's span. Before that is started, a stored message's parent span.
  mutable trace_context trace;
  /// Null unless the exchange is observed.
  mutable std::shared_ptr<observe::recorder> recorder;
  /// For a batch: whether the exchange of any of its messages is observed.
  mutable bool has_observed_members = false;
  /// Null unless the request goes to an access log.
  std::shared_ptr<upstream_usage> upstream;

  bool observed() const { return recorder || has_observed_members; }

  /// Makes the work that is done for this exchange part of the trace and recording of `original`.
  void observe_as(const exchange& original) {
    trace = original.trace;
    recorder = original.recorder;
    has_observed_members = original.has_observed_members;
  }

  bool caller_waits() const { return from == sender::caller; }

  /// Whether a response would reach anyone.
  bool wants_response() const {
    return caller_waits() || on_failure.owner == failure_owner::requester;
  }

  bool unattended() const { return is_unattended(from); }

  /// Whether each message needs an outcome of its own. One request succeeds or fails as a whole.
  bool fails_by_message() const { return unattended() || members != 0; }

  /// Whether other messages may overtake these while they back off.
  bool unordered() const;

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
