#pragma once

#include <string>
#include <string_view>

#include "core/http/http_request.hpp"

/// Names and labels, as Prometheus's text format has them.
namespace eddy::metrics {

/// Returns a valid Prometheus name: `orders.total` becomes `orders_total`.
std::string exported_name(std::string name);

/// Returns what stands between a series' braces.
std::string format_labels(const named_values& labels);

/// Undoes `format_labels`.
named_values parse_labels(std::string_view text);

}  // namespace eddy::metrics
