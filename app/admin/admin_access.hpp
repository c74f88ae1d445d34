#pragma once

#include <filesystem>
#include <string>

#include "core/base/file_descriptor.hpp"
#include "core/base/time.hpp"

/// The conventions that the admin API and its clients share. These functions throw on failure.
namespace eddy::app {

inline constexpr const char* default_admin_address = "127.0.0.1:4190";
inline constexpr const char* admin_path = "/v1/pipelines";
/// In a request to test a draft, each header of this name carries one `Name: value` header to send
/// to the draft.
inline constexpr const char* test_header = "Eddy-Test-Header";
inline constexpr duration max_test_timeout = std::chrono::minutes{5};

/// Returns `host:port`, given either `host:port` or an http URL.
std::string admin_address(std::string_view given);

/// Throws unless the name is safe in a path, a URL, a metric label and a log line.
void check_pipeline_name(std::string_view name);

/// Locks the data directory against other servers until the returned descriptor is closed.
file_descriptor lock_data_dir(const std::filesystem::path& data_dir);

/// Returns the admin token, generating it first if there is none.
std::string ensure_admin_token(const std::filesystem::path& data_dir);
std::string read_admin_token(const std::filesystem::path& data_dir);

}  // namespace eddy::app
