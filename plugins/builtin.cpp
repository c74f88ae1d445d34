#include "plugins/builtin.hpp"

// Each is called by name, because linkers drop self-registering objects from static libraries.

namespace eddy {

using add_plugin = void(plugin::registry&);

namespace inputs {
add_plugin add_broker, add_generate, add_http_server, add_stdin;
}  // namespace inputs

namespace processors {
add_plugin add_catch, add_http, add_log, add_mapping, add_switch, add_sync_response, add_try;
}  // namespace processors

namespace outputs {
add_plugin add_broker, add_drop, add_drop_on, add_fallback, add_file, add_http_client, add_kafka,
    add_mirror, add_reject, add_reject_errored, add_retry, add_stdout, add_switch,
    add_sync_response;
}  // namespace outputs

namespace resources {
add_plugin add_local_rate_limit;
}  // namespace resources

const plugin::registry& builtin_plugins() {
  static const auto all = [] {
    plugin::registry registry;
    for (auto* add : {
             inputs::add_broker,          inputs::add_generate,
             inputs::add_http_server,     inputs::add_stdin,
             processors::add_catch,       processors::add_http,
             processors::add_log,         processors::add_mapping,
             processors::add_switch,      processors::add_sync_response,
             processors::add_try,         outputs::add_broker,
             outputs::add_drop,           outputs::add_drop_on,
             outputs::add_fallback,       outputs::add_file,
             outputs::add_http_client,    outputs::add_kafka,
             outputs::add_mirror,         outputs::add_reject,
             outputs::add_reject_errored, outputs::add_retry,
             outputs::add_stdout,         outputs::add_switch,
             outputs::add_sync_response,  resources::add_local_rate_limit,
         }) {
      add(registry);
    }
    return registry;
  }();
  return all;
}

}  // namespace eddy
