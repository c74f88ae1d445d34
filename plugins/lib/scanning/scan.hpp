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

/// The records that become one batch.
using record_group = std::vector<formats::record>;

/// Splits one byte stream into records, using the configured scanner.
class scan {
 public:
  /// `source` must outlive the scan. `name` appears in errors, and a `switch` scanner matches it.
  scan(descriptor_reader& source, scan_config settings, const limits& bounds, std::string name);

  /// Decodes the stream according to its Content-Type and Content-Encoding. Call it before `take`.
  void read_as(std::string_view content_type, std::string_view content_encoding);

  /// Blocks until one group is ready, then adds any that need no waiting, up to a small limit.
  /// Returns no groups at the end of the stream or after `stop`. Returns an error only after all
  /// the groups that were read before it.
  result<std::deque<record_group>> take(const stop_signal& stop);

  /// Returns true once `take` has reached the end of the stream.
  bool ended() const { return ended_; }

  /// Returns true if bytes have been read that `take` has not yet returned.
  bool in_mid_record() const;

  /// Returns true if this scan should continue under these settings, and false if a new scan should
  /// replace it.
  bool should_continue_with(const scan_config& settings, const limits& bounds) const;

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
  /// The content codings and the charset that still need a reader in `decoders_`.
  std::vector<compression> codings_;
  std::string charset_;
  std::vector<std::unique_ptr<formats::byte_reader>> decoders_;
  formats::record_reader_ptr records_;
  /// The index of the next row. Set only for CSV.
  std::optional<std::size_t> next_row_;
  record_group group_;
  std::size_t group_bytes_ = 0;
  std::optional<error> failure_;
  bool ended_ = false;
};

batch to_messages(record_group records, const metadata& keys);

}  // namespace eddy::scanning
