#pragma once

#include <filesystem>
#include <string>

#include "core/base/file_descriptor.hpp"

/// What `eddy serve` and `eddy pipeline` have agreed on. These functions throw if they fail.
namespace eddy::app {

inline constexpr const char* default_admin_address = "127.0.0.1:4190";
inline constexpr const char* admin_path = "/v1/pipelines";
/// In a request to test a draft, each of these is a header for the draft, as `Name: value`.
inline constexpr const char* test_header = "Eddy-Test-Header";

/// As `host:port`, from that or from an http URL.
std::string admin_address(std::string_view given);

/// A name must be safe in a path, a URL, a label and a log line.
void check_pipeline_name(std::string_view name);

/// Keeps other servers out of the data directory for as long as the descriptor is open.
file_descriptor lock_data_dir(const std::filesystem::path& data_dir);

/// Generates it if there is none. The data directory must be locked.
std::string ensure_admin_token(const std::filesystem::path& data_dir);
std::string read_admin_token(const std::filesystem::path& data_dir);

}  // namespace eddy::app
