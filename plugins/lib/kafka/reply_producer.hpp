#pragma once

#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// What a `kafka` input writes: replies and dead letters. It connects when it first has one.
///
/// Each is tried until Kafka has it or refuses it for good, or until `origin` is recalled.
class reply_producer {
 public:
  reply_producer(named_values properties, const plugin::host& here);

  /// Tells whoever sent `request` how it ended, as an HTTP input would tell a caller.
  future<result<void>> reply(const fetched_record& request, outcome ended, const exchange& origin);

  /// Copies `original` to `topic`, with headers that say why and from where.
  future<result<void>> dead_letter(const std::string& topic, const fetched_record& original,
                                   const error& cause, const exchange& origin);

 private:
  future<result<void>> send(result<record> outgoing, const exchange& origin);

  named_values properties_;
  plugin::host host_;
  std::shared_ptr<producer> producer_;
};

}  // namespace eddy::kafka
