#pragma once

#include <string>
#include <vector>

namespace eddy::bloblang {

/// The metadata keys that a mapping or an interpolation names literally, for checks on a whole
/// config.
struct named_keys {
  /// Metadata keys, headers, query keys and path parameters. Any cookie counts as "Cookie".
  std::vector<std::string> read;
  /// The names that it gives to `path_param`.
  std::vector<std::string> path_params;
  std::vector<std::string> set;
  /// The keys that a statement sets without reading them.
  std::vector<std::string> owned;
  /// The metadata keys that are read before a statement makes them `owned`.
  std::vector<std::string> read_first;
  /// The text of the files that it imports.
  std::string imported;
  /// Whether it reads the rest of a message's batch, or the message's place in it.
  bool reads_batch = false;
};

}  // namespace eddy::bloblang
