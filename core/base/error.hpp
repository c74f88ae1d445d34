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

/// What went wrong, which decides the caller's status and whether trying again can help.
enum class fault : std::uint8_t {
  invalid,      ///< The message cannot be parsed, or the pipeline threw it back.
  too_large,    ///< The message is past a limit.
  too_slow,     ///< The caller did not send the message in time.
  processing,   ///< A processor, an interpolation or a plugin failed on this message.
  refused,      ///< A destination will never take this message.
  delivery,     ///< A destination failed or cannot be reached.
  unavailable,  ///< Nothing was tried: eddy or a destination is known to be down or full.
  timeout,
};

struct error {
  // Nearly every result can hold one. Inlined, these would spread the code that runs thinly over
  // the processor's instruction cache.
  [[gnu::cold]] error();
  [[gnu::cold]] error(fault what, std::string safe_summary, std::string sensitive_text = {});
  [[gnu::cold]] error(const error& other);
  [[gnu::cold]] error(error&& other) noexcept;
  [[gnu::cold]] error& operator=(const error& other);
  [[gnu::cold]] error& operator=(error&& other) noexcept;
  [[gnu::cold]] ~error();

  fault kind = fault::processing;
  /// Whether no retry can help, even with a kind of fault that may otherwise pass.
  bool marked_permanent = false;
  /// Whether the messages are already safe among the dead letters.
  bool set_aside = false;
  /// Whether a body went unread for lack of room, which says nothing of its content.
  bool unread = false;
  /// How long a service asked to be left alone. No retry comes sooner.
  std::chrono::duration<std::uint32_t, std::milli> retry_after{};
  /// Safe to log: it quotes nothing from the message.
  std::string summary;
  /// The whole story, where that differs because it quotes the message. Never logged.
  std::string sensitive;
  /// On a message's flag, the processor that set it.
  std::shared_ptr<const plugin::identity> source;

  /// What `error()` gives a mapping, and what a caller reads in a 4xx.
  const std::string& reason() const { return sensitive.empty() ? summary : sensitive; }

  /// Whether the message is at fault, so that sending it again cannot succeed.
  bool permanent() const { return marked_permanent || kind <= fault::refused; }

  /// Whether a caller gets a 4xx, and with it the reason.
  bool blames_caller() const { return kind <= fault::too_slow; }
};

template <class T>
using result = tl::expected<T, error>;

// Marked cold, these make the compiler move each failing branch out of the way of the usual ones.

[[gnu::cold]] inline tl::unexpected<error> fail(error cause) {
  return tl::unexpected<error>{std::move(cause)};
}

[[gnu::cold]] inline tl::unexpected<error> fail(fault kind, std::string summary) {
  return fail(error{kind, std::move(summary)});
}

}  // namespace eddy
