#pragma once

#include <atomic>
#include <memory>

#include "core/plugin/lint.hpp"
#include "plugins/lib/kafka/connection_fields.hpp"
#include "plugins/lib/kafka/producer_fields.hpp"

namespace eddy::kafka {

/// A producer that starts with the pipeline.
struct started_producer {
  /// The properties of its connection.
  std::shared_ptr<const named_values> connection;
  std::shared_ptr<const producer_status> status;
};

/// Decides whether an output's producer may wait for its first record. A producer has threads and
/// connections of its own, and a gateway may have one behind the spool of each route.
///
/// It waits only where a route's journal holds its records, so that no caller depends on it. The
/// first producer with the same settings still starts with the pipeline. That one shows whether
/// librdkafka takes the settings, and whether the cluster can be reached.
class deferred_start {
 public:
  /// Call it from `lint`, for each place of the output.
  void add_place(const plugin::graph_node& here, plugin::lint_context& found,
                 const connection_fields& connection, const producer_fields& producer,
                 std::shared_ptr<const producer_status> status);

  explicit operator bool() const { return first_.connection != nullptr; }

  /// The connection's properties, with the TLS files as they were when the config was read.
  const named_values& connection() const { return *first_.connection; }

  void mark_started();

  /// Whether the producer has yet to start, or has had too little time to connect. It must then
  /// refuse no record. Safe from any thread.
  bool connecting() const { return first_.connection && clock::now() < connect_by_.load(); }

 private:
  /// Empty unless the producer waits.
  started_producer first_;
  bool needed_at_start_ = false;
  std::atomic<instant> connect_by_ = never;
};

}  // namespace eddy::kafka
