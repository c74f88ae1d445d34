#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/async/future.hpp"
#include "core/base/error.hpp"
#include "core/config/spec.hpp"
#include "core/message/message.hpp"
#include "plugins/lib/files/group_commit.hpp"

namespace eddy::files {

/// How a `file_writer` lays out messages and creates files.
struct file_format {
  /// Written after each message that does not already end with it.
  std::string delimiter = "\n";
  /// Whether each message replaces the file.
  bool replaces = false;
  /// Whether only the owner may read the files and folders that are created.
  bool private_files = false;
  /// Whether paths are computed from messages. An impossible path is then the message's fault.
  bool computed_paths = false;
  /// The folders that a computed path may lead into, besides its fixed prefix and the working
  /// directory.
  std::vector<std::string> roots;
};

/// Returns the format for the codec `lines`, `append`, `all-bytes` or `delim:X`, or else nothing.
std::optional<file_format> format_of(std::string_view codec);

template <class T>
void declare_codec(config::spec<T>& spec, std::string T::* member) {
  spec.field(
      "codec", member,
      "`lines` ends each message with a line break, `delim:X` with X, and `append` with nothing. "
      "With `all-bytes`, each message replaces a file's content.");
  spec.require("codec", "expected lines, append, all-bytes or delim:X",
               [member](const T& self) { return format_of(self.*member).has_value(); });
}

/// Writes messages to files, in order.
class file_writer {
 public:
  struct record {
    std::string path;  ///< Empty for standard output.
    message content;
    /// The offset in `path` where the part computed from a message begins, just after a folder.
    /// `npos` for a fixed path.
    std::size_t computed_from = std::string::npos;
  };

  file_writer(scheduler& home, file_format format);

  /// Writes the records, and succeeds once they are on disk.
  future<result<void>> write(std::vector<record> records) {
    return commits_.add(std::move(records));
  }

 private:
  using job = std::vector<record>;

  /// Fails if a computed path leaves the allowed folders. `checked` holds the paths that have
  /// passed.
  result<void> check_paths(const job& one, std::set<std::string_view>& checked) const;
  std::vector<result<void>> write_group(const std::vector<job>& group) const;

  file_format format_;
  group_commit<job, result<void>> commits_;
};

}  // namespace eddy::files
