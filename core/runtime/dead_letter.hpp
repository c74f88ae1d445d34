#pragma once

#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"
#include "core/runtime/branch_receipts.hpp"

namespace eddy {

/// Logs the failure, and returns a delivery with one JSON dead-letter record for each message. A
/// record holds the message as the component at `here` received it, without credentials.
/// `branches` are those of that component.
delivery dead_letters(const delivery& undeliverable, const error& cause, const plugin::host& here,
                      const plugin::branch_list& branches);

/// Returns the message that a dead-letter record holds. Throws if the record is malformed.
message message_of_dead_letter(const value& record, const std::shared_ptr<exchange>& origin);

/// Returns the name of the component at which a dead letter enters the pipeline again: the
/// processor that failed on it, or else the component that rejected it. Empty if the record does
/// not say.
std::string reentry_of_dead_letter(const value& record);

/// Returns the digests of the branches that already have a dead letter's message, end to end.
std::string progress_of_dead_letter(const value& record);

/// The metadata keys that carry that name, and the component's fingerprint, while the message waits
/// to be sent again.
inline constexpr std::string_view reentry_key = "eddy_retry_at";
inline constexpr std::string_view fingerprint_key = "eddy_retry_fingerprint";

}  // namespace eddy
