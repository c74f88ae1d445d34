#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/spec.hpp"
#include "core/limits.hpp"

namespace eddy::support {

/// What separates records in a stream of bytes.
struct framing {
  /// Empty when the whole stream is one record.
  std::string delimiter = "\n";
  std::size_t max_record_bytes = 0;
  bool omit_empty = true;
};

/// The delimiter of `lines`, `all-bytes` or `delim:X`.
std::optional<std::string> delimiter_of(std::string_view codec);

/// Cuts bytes into records as they arrive. Lines lose a byte order mark and a CR before their end.
class record_buffer {
 public:
  void append(std::string_view bytes) { bytes_ += bytes; }

  std::size_t size() const { return bytes_.size(); }

  /// The records that are whole. Throws std::length_error if the next one is too long.
  std::vector<std::string> take(const framing& how, bool at_end);

 private:
  std::string bytes_;
  /// How much of `bytes_` is known to hold no delimiter.
  std::size_t searched_ = 0;
  std::size_t records_ = 0;
};

struct lines_scanner {
  std::string custom_delimiter;
  std::optional<std::size_t> max_buffer_size;
  bool omit_empty = true;

  static void describe(config::spec<lines_scanner>& spec);
};

struct whole_scanner {
  static void describe(config::spec<whole_scanner>& /*spec*/) {}
};

struct scanner_choice {
  std::optional<lines_scanner> lines;
  std::optional<whole_scanner> to_the_end;

  static void describe(config::spec<scanner_choice>& spec);
};

/// The fields of an input that reads a stream of bytes.
struct scanner_fields {
  scanner_choice scanner;
  std::optional<std::string> codec;
  std::optional<std::size_t> max_buffer;

  support::framing framing(const limits& bounds) const;

  static void describe(config::spec<scanner_fields>& spec);
};

}  // namespace eddy::support
