#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/graph/pipeline.hpp"
#include "actors/server/recent_runs.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/http/http_response.hpp"
#include "core/plugin/listen_settings.hpp"
#include "net/tls/server_certificate.hpp"

namespace eddy::actors {

class access_log;
/// A built-in endpoint such as `/ready`. It responds without waiting, on any shard.
using service_endpoint = std::function<http_response(const exchange&)>;

/// One pipeline's routes on a listener.
struct tenant {
  std::shared_ptr<const plugin::pipeline_context> context;
  /// The pipeline's HTTP inputs that this listener serves.
  std::vector<plugin::input_plan> routes;
  /// Null if the pipeline has none.
  std::shared_ptr<const actors::access_log> access_log;
  /// The pipeline behind the routes. If it is null, each route must respond in its `check_head`.
  pipeline* running = nullptr;
  /// Counts this pipeline's requests in flight. Null unless the process hosts several pipelines.
  std::shared_ptr<usage_counter> callers;
  /// Null unless the process hosts several pipelines.
  std::shared_ptr<recent_runs> runs;
};

/// Everything that one address serves.
struct listener_config {
  std::string address;
  /// How connections are accepted. Its own `address` is not used.
  plugin::listen_settings socket;
  /// A prefix under which every route and endpoint is also served.
  std::string root_path;
  std::map<std::string, service_endpoint, std::less<>> services;
  /// Null for plain HTTP.
  std::shared_ptr<net::server_certificate> certificate;
  /// The pipeline whose limits apply to a request until it has been routed.
  tenant owner;
  /// Other pipelines with routes on this address, under `eddy serve`.
  std::vector<tenant> guests;
};

/// Owns the process's listeners, and assigns their connections to the shards in turn. Listeners and
/// connections stay open while the pipeline behind them is replaced. Use it on the control shard
/// only.
class listener_manager {
 public:
  explicit listener_manager(runtime& shards);
  ~listener_manager();

  /// Binds the addresses that are not bound yet. Callers queue in the kernel until `serve`.
  result<void> bind(const std::vector<listener_config>& configs);

  /// Routes new requests by `configs`, whose addresses must be bound. Any other address that was
  /// served is closed, and its connections are drained.
  void serve(const std::vector<listener_config>& configs);

  /// Undoes `bind` for each of these addresses that `serve` has not taken over.
  void unbind_unserved(const std::vector<listener_config>& configs);

  /// Returns a connection to routes that have no listening socket, so that nobody else can reach
  /// them. Test runs use it.
  result<file_descriptor> connect_privately(const listener_config& config);

  void close_all();

  /// Responds with 503 to every caller that still waits on a draining connection.
  void abort_requests();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::actors
