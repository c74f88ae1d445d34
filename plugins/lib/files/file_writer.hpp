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
#include "net/loop/event_loop.hpp"

namespace eddy::files {

struct file_format {
  /// Follows each message that does not already end with it.
  std::string delimiter = "\n";
  /// Whether each message replaces the file.
  bool replaces = false;
  /// Whether only the owner may read the files and folders that are created.
  bool private_files = false;
  /// Whether paths come from messages, which are then to blame for one that cannot exist.
  bool computed_paths = false;
  /// Where else such a path may lead, beside its fixed folder and the working directory.
  std::vector<std::string> roots;
};

/// The format of `lines`, `append`, `all-bytes` or `delim:X`.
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

/// Writes files from its own thread, in order. All that gathers during one sync shares the next.
class file_writer {
 public:
  struct record {
    std::string path;  ///< Empty for standard output.
    message content;
    /// Where the part of `path` begins that a message had a hand in. It follows a folder.
    std::size_t computed_from = std::string::npos;
  };

  file_writer(scheduler& home, file_format format) : home_{&home}, format_{std::move(format)} {}

  /// Succeeds once the records are on disk.
  future<result<void>> write(std::vector<record> records);

 private:
  struct job {
    std::vector<record> records;
    promise<result<void>> done;
  };

  detached write_waiting();
  /// Fails if a computed path leaves its place. `checked` has the paths known not to.
  result<void> check_paths(const job& one, std::set<std::string_view>& checked) const;
  std::vector<result<void>> write_group(const std::vector<job>& group) const;

  scheduler* home_;
  file_format format_;
  std::vector<job> waiting_;
  bool writing_ = false;
  net::thread_pool thread_{1};
};

}  // namespace eddy::files
