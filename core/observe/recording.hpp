#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/config/secret_values.hpp"
#include "core/plugin/host.hpp"

/// What the observer records about one exchange. A recording refers to no running pipeline and is
/// charged to no memory budget, so any thread may keep it. Nothing in it is masked.
namespace eddy::observe {

/// How much of its messages a recording keeps. The default is nothing.
struct content_limits {
  /// For each side of a step.
  std::size_t messages = 0;
  std::size_t body_bytes = 0;
  /// For all bodies and metadata of the recording. A body that steps share counts once.
  std::size_t total_bytes = 0;
};

struct body_snapshot {
  /// At most `body_bytes` of the body, still in its Content-Encoding. Null for a stream, and for a
  /// body that the limits leave no room for. An unchanged body is usually the same pointer.
  std::shared_ptr<const payload> kept;
  /// The size of the whole body. An estimate for JSON that was not kept, and zero for a stream.
  std::size_t size = 0;
  bool streamed = false;

  bool whole() const { return kept && kept->bytes.size() == size; }
};

struct message_snapshot {
  body_snapshot body;
  /// Sorted by key. Credentials are included, and marked as such.
  std::vector<meta_entry> metadata;
  std::shared_ptr<const eddy::error> error;
};

/// The messages of one exchange, as they entered or left a step.
struct batch_snapshot {
  std::size_t count = 0;
  /// The first few. Empty unless a subscriber wants content, and once `total_bytes` are spent.
  std::vector<message_snapshot> messages;
};

enum class step_kind : std::uint8_t {
  input,  ///< The request, or the read of a source. It lasts until the response or acknowledgement.
  processor,
  output,    ///< One write. An output that is retried has a step for each.
  upstream,  ///< One attempt of an HTTP call, until the head of its response.
};

/// Named by OpenTelemetry's semantic conventions. The names must be string literals.
using attribute_list = std::vector<std::pair<std::string_view, value>>;

struct step {
  step_kind kind = step_kind::input;
  /// The position of the enclosing step in `recording::steps`. The input is its own parent.
  std::size_t parent = 0;
  /// For an upstream attempt, the component that made it.
  plugin::identity node;
  std::uint64_t span = 0;
  instant start;
  duration took{};
  /// Why the step as a whole failed.
  std::optional<error> failure;
  /// For a processor: the first error that it left on a message which did not have it before. The
  /// processors around it have it too, so it began in the innermost.
  std::shared_ptr<const error> raised;
  /// The first error that the config has not routed, among the messages that a processor passed on
  /// or an output was given.
  std::shared_ptr<const error> unhandled;
  /// What a processor or an output was given.
  batch_snapshot before;
  /// What an input or a processor passed on. Empty for a request that was refused.
  batch_snapshot after;
  /// Whether it was also given messages of other exchanges, which `before` leaves out.
  bool shared = false;
  /// For an upstream attempt: the server's URL without a path.
  std::string server;
  /// For an upstream attempt and a request: the response's status, or zero.
  unsigned status = 0;
  attribute_list attributes;
};

/// What a reader needs to know about a recording's pipeline.
struct pipeline_info {
  std::string name;
  credential_names credentials;
  std::shared_ptr<const config::secret_values> secrets = std::make_shared<config::secret_values>();
  /// The paths of the inputs, buffers and spools whose messages no processor has seen yet.
  std::set<std::string> unprocessed_sources;
};

struct response_snapshot {
  header_block headers;
  body_snapshot body;
};

struct recording {
  std::shared_ptr<const pipeline_info> pipeline;
  request_id id;
  sender from = sender::source;
  /// The input's span. Without a tracer it is the sender's context, and invalid if there is none.
  trace_context trace;
  /// The sender's span, or zero.
  std::uint64_t parent_span = 0;
  /// The wall-clock time of the input's `start`.
  std::chrono::system_clock::time_point started_at;
  /// The head as it was before the guards ran. A message from the journal may have one too.
  std::optional<http_request> request;
  /// What the caller was sent, if a subscriber wants content. Its status is the input's.
  std::optional<response_snapshot> response;
  /// In the order in which they started. The first is the input.
  std::vector<step> steps;
  /// How many more steps ran than a recording holds.
  std::size_t dropped_steps = 0;
};

}  // namespace eddy::observe
