#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "app/admin/admin_access.hpp"
#include "app/admin/admin_client.hpp"

namespace eddy::app {

/// The client's side of `eddy pipeline`: its arguments, and what each command prints. A command
/// throws if the server rejects it.
struct pipeline_commands {
  std::string admin = default_admin_address;
  std::filesystem::path data_dir;
  bool as_json = false;
  std::string name;
  /// The file that holds the config for `put`, or the payload for `test`.
  std::string file;
  std::string api_key;
  std::vector<std::string> headers;
  std::string path;
  std::string timeout = "30s";

  void put() const;
  void validate() const;
  void test() const;
  void publish() const;
  void rollback() const;
  void restart() const;
  void url() const;
  void logs() const;
  void list() const;
  void remove() const;

 private:
  std::string target(std::string_view action = {}) const;
  std::string file_contents() const;
  void send(admin_request request, const std::function<void(const value&)>& print) const;
  void switch_version(std::string_view action, std::string_view done) const;
};

}  // namespace eddy::app
