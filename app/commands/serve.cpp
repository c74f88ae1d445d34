#include "app/serve/serve.hpp"

#include "app/command_line.hpp"

namespace eddy::app {

void add_serve(command_line& to) {
  const auto where = std::make_shared<serve_options>();
  auto& command = to.add("serve", "Host many pipelines, managed with eddy pipeline", [where, &to] {
    if (!to.options.config_path.empty()) {
      throw std::invalid_argument{"serve takes no config; use: eddy pipeline put NAME FILE"};
    }
    return serve(*where, to.options);
  });
  command.add_option("--address", where->address, "The listener that pipelines share")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command.add_option("--admin", where->admin, "The admin API's listener")
      ->envname("EDDY_ADMIN")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  command.add_option("--public-url", where->public_url, "Where callers reach --address")
      ->type_name("URL");
  command.footer("It also takes -s PATH=VALUE, --threads N and --data-dir DIR; see eddy --help.");
}

}  // namespace eddy::app
