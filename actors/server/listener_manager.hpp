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
  /// Where the routes lead. Without it, each must answer in its `screen`.
  pipeline* running = nullptr;
  /// Set if the process has other pipelines too. It counts this one's requests under way.
  std::shared_ptr<tally> callers;
};

/// What one address serves.
struct site_settings {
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
class front_desk {
 public:
  explicit front_desk(runtime& shards);
  ~front_desk();

  /// Binds the addresses that are not bound yet. Their callers queue until `serve`.
  result<void> bind(const std::vector<site_settings>& sites);

  /// Sends new requests to `sites`, which are bound. Addresses that were served and are not among
  /// them are closed, and their connections end after the request that they have.
  void serve(const std::vector<site_settings>& sites);

  /// Closes those of these addresses that `bind` opened and `serve` never got.
  void unbind_unserved(const std::vector<site_settings>& sites);

  /// A connection to a site that has no listener, so that nobody else can reach it.
  result<file_descriptor> connect_privately(const site_settings& site);

  void close_all();

  /// Answers with 503 every caller who still waits.
  void give_up();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::actors
