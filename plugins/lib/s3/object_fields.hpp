#pragma once

#include <optional>
#include <string>

#include "plugins/lib/fields/interpolated.hpp"
#include "plugins/lib/fields/metadata_exclusions.hpp"
#include "plugins/lib/s3/client.hpp"

namespace eddy::s3 {

bool is_storage_class(std::string_view name);

inline constexpr const char* storage_class_rule =
    "expected STANDARD, STANDARD_IA, ONEZONE_IA, INTELLIGENT_TIERING, REDUCED_REDUNDANCY, "
    "GLACIER_IR, GLACIER or DEEP_ARCHIVE";

/// Adds the header for a storage class, unless it is the default.
void add_storage_class(std::string_view name, header_block& headers);

/// The fields of the `aws_s3` output that turn a message into an object.
struct object_fields {
  std::optional<bloblang::interpolation> path;
  fields::interpolated_map tags;
  bloblang::interpolation content_type;
  bloblang::interpolation content_encoding;
  bloblang::interpolation cache_control;
  bloblang::interpolation content_disposition;
  bloblang::interpolation content_language;
  bloblang::interpolation website_redirect_location;
  fields::metadata_exclusions metadata;
  bloblang::interpolation storage_class;
  std::string kms_key_id;
  std::string server_side_encryption;
  std::string checksum_algorithm;

  static void describe(config::spec<object_fields>& spec);

  /// Returns the PUT for one message. It hashes the body.
  result<request> upload_of(const batch& messages, std::size_t index) const;

 private:
  result<std::string> key_of(const batch& messages, std::size_t index) const;
  result<void> add_content_headers(const batch& messages, std::size_t index,
                                   header_block& headers) const;
  result<void> add_storage_headers(const batch& messages, std::size_t index,
                                   header_block& headers) const;
  void add_metadata(const message& one, header_block& headers) const;
};

}  // namespace eddy::s3
