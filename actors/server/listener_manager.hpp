#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/graph/pipeline.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/http/http_response.hpp"
#include "net/tls/server_certificate.hpp"

namespace eddy::actors {

/// Answers at once, on any shard.
using service_endpoint = std::function<http_response(const exchange&)>;

/// One pipeline's part in a site.
struct tenant {
  std::shared_ptr<const plugin::pipeline_context> context;
  /// Those of its HTTP inputs that are served here.
  std::vector<plugin::input_plan> routes;
  bool access_log = false;
  /// Where the routes lead. Without it, each must answer in its `check_head`.
  pipeline* running = nullptr;
  /// Set if the process has other pipelines too. It counts this one's requests under way.
  std::shared_ptr<usage_counter> callers;
};

/// What one address serves.
struct listener_config {
  std::string address;
  /// A prefix under which everything here is served a second time.
  std::string root_path;
  std::map<std::string, service_endpoint, std::less<>> services;
  /// Null for plain HTTP.
  std::shared_ptr<net::server_certificate> certificate;
  /// Its limits hold for a request until that has found its route.
  tenant owner;
  std::vector<tenant> guests;
};

/// The process's listeners. It deals their connections out to the shards, and keeps both open
/// while the pipeline behind them is replaced. Used on the control shard only.
class listener_manager {
 public:
  explicit listener_manager(runtime& shards);
  ~listener_manager();

  /// Binds the addresses that are not bound yet. Their callers queue until `serve`.
  result<void> bind(const std::vector<listener_config>& configs);

  /// Sends new requests to `configs`, which are bound. Addresses that were served and are not among
  /// them are closed, and their connections end after the request that they have.
  void serve(const std::vector<listener_config>& configs);

  /// Closes those of these addresses that `bind` opened and `serve` never got.
  void unbind_unserved(const std::vector<listener_config>& configs);

  /// A connection to a site that has no listener, so that nobody else can reach it.
  result<file_descriptor> connect_privately(const listener_config& config);

  void close_all();

  /// Answers with 503 every caller who still waits.
  void abort_requests();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::actors
