#pragma once

#include "core/observe/recording.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Describes the output's step, and puts its trace context in the record's headers. A `traceparent`
/// among `static_headers` stays. Does nothing for an exchange that is neither traced nor observed.
void trace_record(record& outgoing, const exchange& origin, const plugin::identity& output,
                  const named_values& static_headers);

/// Describes the read of the record that has this metadata.
observe::attribute_list consumer_attributes(const metadata& keys, const std::string& group);

}  // namespace eddy::kafka
