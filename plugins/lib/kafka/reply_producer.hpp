#pragma once

#include "core/message/delivery.hpp"
#include "plugins/lib/kafka/fetched_record.hpp"
#include "plugins/lib/kafka/producer.hpp"

namespace eddy::kafka {

/// Produces the replies and dead letters of a `kafka` input. It connects on first use.
///
/// Each record is retried until Kafka stores it or rejects it permanently, or until `origin` is
/// revoked.
class reply_producer {
 public:
  reply_producer(named_values properties, const plugin::host& here);

  /// Sends the outcome to whoever sent `request`, as an HTTP input would to a caller.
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
