#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/http/http_response.hpp"
#include "core/http/path_pattern.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/component.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

inline constexpr metrics::family input_received{"input_received", metrics::kind::counter,
                                                "Messages that entered the pipeline."};

/// A `source`, an `http_route`, or a group of other inputs.
class input : public component {
 public:
  using kind = input;
  static constexpr std::string_view kind_name = "input";
  static constexpr std::string_view resources_key = "input_resources";

  /// A plan that appears twice runs twice.
  virtual std::vector<const input_plan*> children() const { return {}; }
};

/// An input that eddy reads at its own pace. It runs once, and the order of each lane is kept.
class source : public input {
 public:
  bool replays_failures = true;
  static constexpr const char* replays_failures_doc =
      "Retries a temporary failure until it succeeds. If false, it goes to the dead letters.";

  virtual void open(const host& /*here*/) {}

  /// After `open`: takes what must be had before the pipeline may start. It throws if it cannot.
  virtual future<void> acquire(const host& /*here*/) { co_return; }

  /// How many reads may be unacknowledged at once.
  virtual std::size_t window() const { return 1024; }

  /// The next messages, at least one, made with `metadata{origin}`, or nothing at the end.
  /// Until it returns, it may set those fields of `origin` that are for an input.
  virtual future<std::optional<batch>> read(std::shared_ptr<exchange> origin, const host& here) = 0;

  /// Hears how a read ended. A failure that is not `set_aside` among the dead letters is left to
  /// this source: a permanent one if it `keeps_failures`, and a temporary one once it is recalled.
  virtual future<void> acknowledge(delivery /*job*/, outcome /*ended*/, const host& /*here*/) {
    co_return;
  }

  /// Asks for the end to come soon. What was already taken from outside is still handed over.
  virtual void stop() = 0;

  /// For a `backlog`: nothing more will be stored, so it ends once it is empty. Unless its
  /// pipeline is `retired`, the same config is expected to run again.
  virtual void end_when_empty(bool /*retired*/) {}

  /// Called after the last `acknowledge`.
  virtual future<void> close(const host& /*here*/) { co_return; }
};

/// Where and how to accept connections.
struct listen_settings {
  std::string address;
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;

  bool operator==(const listen_settings&) const = default;
};

/// An input that callers reach over HTTP. Connections on all shards share the prototype.
///
/// With an empty address it is served on that of the top-level `http`.
class http_route : public input, public listen_settings {
 public:
  path_pattern path{"/post"};
  std::vector<std::string> allowed_verbs{"POST"};
  duration timeout = std::chrono::seconds{5};

  bool allows(std::string_view verb) const {
    return std::ranges::any_of(allowed_verbs, [&](auto& one) { return one == verb || one == "*"; });
  }

  /// Empty for a route that anyone may call. Routes with the same text admit the same callers.
  virtual std::string_view guard() const { return {}; }

  /// Headers and query keys that this route reads as credentials.
  virtual std::vector<std::string> credential_names() const = 0;
  /// Whether those are of eddy's own issue, so that no upstream has a use for them.
  virtual bool issues_credentials() const { return false; }

  /// The answer to a browser that asks what it may send. It comes before any other check.
  virtual std::optional<http_response> preflight(const exchange& call) const = 0;

  /// A refusal, given before the body is read.
  virtual std::optional<http_response> check_head(const exchange& call) const = 0;

  /// Whether the whole body must pass `check_body` before the pipeline sees it.
  virtual bool checks_body() const = 0;
  /// For such a route: a limit on the body that is lower than `limits.max_body_bytes`.
  virtual std::optional<std::size_t> body_limit() const { return std::nullopt; }
  virtual std::optional<http_response> check_body(const exchange& call,
                                                  const payload& body) const = 0;

  /// Adds the headers that every response of this route carries, errors too.
  virtual void decorate(const http_request& request, http_response& response) const = 0;

  /// Whether `render` reads the response's body, which must then be in memory.
  virtual bool render_reads_body() const = 0;

  virtual result<http_response> render(response answer) const = 0;
};

/// The plan, if it is an HTTP route.
inline const http_route* as_route(const input_plan& plan) {
  return dynamic_cast<const http_route*>(plan.prototype.get());
}

}  // namespace eddy::plugin
