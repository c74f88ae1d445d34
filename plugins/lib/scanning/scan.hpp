#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/limits.hpp"
#include "core/encoding/decompression.hpp"
#include "core/message/message.hpp"
#include "formats/records.hpp"
#include "plugins/lib/scanning/descriptor_reader.hpp"
#include "plugins/lib/scanning/settings.hpp"

namespace eddy::scanning {

/// What becomes one batch.
using record_group = std::vector<formats::record>;

/// The cutting of one stream.
class scan {
 public:
  /// `source` must outlive it. `name` is what a `switch` scanner matches.
  scan(descriptor_reader& source, scan_config settings, const limits& bounds, std::string name);

  /// Has the stream read as these two headers say. Call it before `take`.
  void read_as(std::string_view content_type, std::string_view content_encoding);

  /// Blocks until there is a group, and takes more only as far as they are at hand, up to a small
  /// bound. None means the end or the stop. A failure comes after all that was read before it.
  result<std::deque<record_group>> take(const stop_signal& stop);

  /// Whether the whole stream has been taken.
  bool ended() const { return ended_; }

  /// Whether it has read bytes that it has not given.
  bool in_mid_record() const;

  /// Whether it should carry on under these settings, and not be replaced.
  bool follows(const scan_config& settings, const limits& bounds) const;

 private:
  formats::record_reader_ptr open(const scanner& step, formats::byte_reader& source);
  formats::byte_reader& decoded_source();
  formats::record_limit limit(std::optional<std::size_t> max_buffer_size = {}) const;
  std::optional<record_group> next_group();
  void number_row(formats::record& row);

  descriptor_reader& source_;
  scan_config settings_;
  limits bounds_;
  std::string name_;
  /// What has yet to be put before the scanner, as one of `decoders_`.
  std::vector<compression> codings_;
  std::string charset_;
  std::vector<std::unique_ptr<formats::byte_reader>> decoders_;
  formats::record_reader_ptr records_;
  /// Set for CSV.
  std::optional<std::size_t> next_row_;
  record_group group_;
  std::size_t group_bytes_ = 0;
  std::optional<error> failure_;
  bool ended_ = false;
};

batch to_messages(record_group records, const metadata& keys);

}  // namespace eddy::scanning
