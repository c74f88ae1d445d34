#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include "bloblang/mapping.hpp"
#include "plugins/lib/archive/block.hpp"
#include "plugins/lib/archive/record.hpp"

namespace eddy::app {

/// The flags that choose records, as they were typed.
struct filter_flags {
  std::string since;
  std::string until;
  std::vector<std::string> statuses;
  std::vector<std::string> methods;
  std::vector<std::string> paths;
  std::string where;
  /// A part of the ID.
  std::string id;
  /// Whether `where` comes from the admin API, and so runs in the sandbox.
  bool sandboxed = false;

  /// Adds all but `--method` and `id`.
  void add_to(CLI::App& command);
};

/// Chooses records. Any number of threads may use it at once.
class filter {
 public:
  /// Throws std::invalid_argument, naming the flag, for a malformed value.
  explicit filter(const filter_flags& flags);

  /// Fails if `--where` does.
  result<bool> matches(const archive::record& one) const;

  /// Whether a line is worth parsing.
  bool may_match(std::string_view line) const;

  archive::time_span times = archive::time_span::all();

 private:
  /// Both ends are included. Zero stands for no response.
  std::vector<std::pair<unsigned, unsigned>> statuses_;
  std::vector<std::string> methods_;
  std::vector<std::string> paths_;
  std::optional<bloblang::mapping> where_;
  std::string id_;
  bool sandboxed_;
};

/// Runs a query whose `this` is the record. Fails unless it gives true or false.
result<bool> holds_for(const bloblang::mapping& query, const value& record, bool sandboxed);

/// Returns a message whose `this` is the record.
message message_of(const archive::record& one);

/// Reads a flag's duration, which must be positive. Throws std::invalid_argument.
duration duration_flag(const std::string& flag, const std::string& text);

}  // namespace eddy::app
