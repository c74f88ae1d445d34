#pragma once

#include "core/message/delivery.hpp"

/// Shows a response's status and headers to processors as metadata, and takes their changes back.
namespace eddy::response_stage {

/// Returns the keys that the pipeline has set on the response's message.
metadata pipeline_keys_of(const response& answer, const std::shared_ptr<const exchange>& origin);

/// Returns those keys, `http_status_code`, and the headers under their canonical names.
metadata metadata_of(const response& answer, const std::shared_ptr<const exchange>& origin);

/// Applies to `answer` what differs between `before`, from `metadata_of`, and `after`.
result<void> apply_changes(const metadata& before, const metadata& after, response& answer);

/// Removes the headers that are true only of the bytes that the upstream sent.
void forget_original_body(header_block& headers);

}  // namespace eddy::response_stage
