#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <tl/expected.hpp>

namespace eddy {

namespace plugin {
struct identity;
}

/// The kind of an error. It decides the caller's HTTP status and whether a retry can help. The
/// order matters: `error::permanent` and `error::blames_caller` compare against it.
enum class fault : std::uint8_t {
  invalid,      ///< The message cannot be parsed, or the pipeline rejected it.
  too_large,    ///< The message exceeds a limit.
  too_slow,     ///< The caller did not send the message in time.
  processing,   ///< A processor, an interpolation or a plugin failed on this message.
  refused,      ///< A destination will never take this message.
  delivery,     ///< A destination failed or cannot be reached.
  unavailable,  ///< Nothing was tried: eddy or a destination is known to be down or full.
  timeout,
};

/// What has become of a delivery's messages after a failure.
enum class disposal : std::uint8_t {
  set_aside,  ///< They are stored as dead letters.
  open,       ///< Nobody has dealt with them yet.
  deferred,   ///< They go back to their backlog, which sends them again later.
  reprocess,  ///< A service failed a processor, so they can succeed only if that runs again.
};

/// The error type of all of eddy's own code. Functions return it in a `result`.
struct error {
  // Defined out of line, because nearly every result can hold an error. Inlining these would bloat
  // the hot paths and waste the instruction cache.
  [[gnu::cold]] error();
  [[gnu::cold]] error(fault what, std::string safe_summary, std::string sensitive_text = {});
  [[gnu::cold]] error(const error& other);
  [[gnu::cold]] error(error&& other) noexcept;
  [[gnu::cold]] error& operator=(const error& other);
  [[gnu::cold]] error& operator=(error&& other) noexcept;
  [[gnu::cold]] ~error();

  fault kind = fault::processing;
  /// Whether retries are pointless, even though `kind` is normally transient.
  bool marked_permanent = false;
  /// Whether the destination as a whole seems to be at fault, as when it refuses connections.
  bool outage = false;
  /// Whether a batch failed as a whole, so that any one of its members may be the cause.
  bool collective = false;
  /// Whether the message was not sent at all, because it may not pass an earlier one that failed.
  bool untried = false;
  disposal state = disposal::open;
  /// Whether a limit kept the body from being parsed. Its content may still be valid.
  bool unread = false;
  /// The delay that a service asked for, as in Retry-After. No retry comes sooner.
  std::chrono::duration<std::uint32_t, std::milli> retry_after{};
  /// Safe to log: it quotes nothing from the message.
  std::string summary;
  /// A fuller description that quotes the message, or empty. Never logged.
  std::string sensitive;
  /// On an errored message, the processor that failed.
  std::shared_ptr<const plugin::identity> source;

  /// The text that `error()` returns in a mapping, and that a caller reads in a 4xx response.
  const std::string& reason() const { return sensitive.empty() ? summary : sensitive; }

  /// Whether the message is at fault, so that sending it again cannot succeed.
  bool permanent() const { return marked_permanent || kind <= fault::refused; }

  /// For a message's error: whether running the failed processor again could clear it.
  bool mends_by_reprocessing() const {
    return source != nullptr && (!permanent() || state == disposal::reprocess);
  }

  /// Whether the caller gets a 4xx response, which includes the reason.
  bool blames_caller() const { return kind <= fault::too_slow; }
};

template <class T>
using result = tl::expected<T, error>;

// `cold` makes the compiler move each failing branch off the hot path.

[[gnu::cold]] inline tl::unexpected<error> fail(error cause) {
  return tl::unexpected<error>{std::move(cause)};
}

[[gnu::cold]] inline tl::unexpected<error> fail(fault kind, std::string summary) {
  return fail(error{kind, std::move(summary)});
}

}  // namespace eddy
