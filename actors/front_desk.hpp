#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "actors/pipeline.hpp"
#include "core/http_response.hpp"
#include "net/server_certificate.hpp"

namespace eddy::actors {

/// Answers at once, on any shard.
using service_endpoint = std::function<http_response(const exchange&)>;

/// What one address serves.
struct site_settings {
  std::string address;
  /// Whether routes without an address of their own are served here.
  bool shared = false;
  /// A prefix under which everything here is served a second time.
  std::string root_path;
  std::map<std::string, service_endpoint, std::less<>> services;
  /// Null for plain HTTP.
  std::shared_ptr<net::server_certificate> certificate;
  bool access_log = false;
  std::shared_ptr<const plugin::pipeline_context> pipeline;
};

/// The process's listeners. It deals their connections out to the shards, and keeps both open
/// while the pipeline behind them is replaced. Used on the control shard only.
class front_desk {
 public:
  explicit front_desk(runtime& shards);
  ~front_desk();

  /// Binds the addresses that are not bound yet. Their callers queue until `serve`.
  result<void> bind(const std::vector<site_settings>& sites);

  /// Sends new requests to `target`. Addresses that are not among `sites` are closed, and their
  /// connections end after the request that they have.
  void serve(const std::vector<site_settings>& sites, pipeline& target);

  /// Closes the addresses that `bind` opened and `serve` never got.
  void unbind_unserved();

  void close_all();

  /// Answers with 503 every caller who still waits.
  void give_up();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace eddy::actors
