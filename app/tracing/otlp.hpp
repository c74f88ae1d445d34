#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/observe/recording.hpp"

/// OpenTelemetry's protocol, in its Protobuf form.
namespace eddy::app::otlp {

/// Returns a span for each step, by the semantic conventions. Each is encoded as a field of
/// `ScopeSpans`, so that a batch is its spans joined together. No span has a body, a query, or any
/// header but Host and User-Agent.
std::vector<std::string> spans_of(const observe::recording& finished);

/// Wraps joined spans in an `ExportTraceServiceRequest`.
std::string export_request(const named_values& resource, std::string_view spans);

/// Returns how many spans an `ExportTraceServiceResponse` says were rejected.
std::size_t rejected_spans(std::string_view response);

}  // namespace eddy::app::otlp
