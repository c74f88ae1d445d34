#include "plugins/lib/s3/object_fields.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <map>

#include <boost/crc.hpp>
#include <fmt/core.h>
#include <openssl/sha.h>

#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/big_endian.hpp"
#include "core/encoding/percent.hpp"
#include "plugins/lib/evaluation/arguments.hpp"

namespace eddy::s3 {
namespace {

/// Bento's default, with a random part that keeps two processes from choosing the same key.
std::string unique_key() {
  static const auto process = crypto::random_hex(8);
  static std::atomic<std::uint64_t> count = 0;
  const duration now = std::chrono::system_clock::now().time_since_epoch();
  return fmt::format("{}-{}-{}.txt", ++count, now.count(), process);
}

template <std::uint32_t Polynomial>
std::string crc_bytes(std::string_view bytes) {
  boost::crc_optimal<32, Polynomial, 0xffffffff, 0xffffffff, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  return to_big_endian32(crc.checksum());
}

std::string sha1_bytes(std::string_view bytes) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  SHA1(crypto::octets(bytes), bytes.size(), crypto::octets_for_writing(digest));
  return digest;
}

std::string sha256_bytes(std::string_view bytes) {
  return std::string{crypto::fingerprint{bytes}.bytes()};
}

struct checksum {
  std::string_view name;
  std::string_view header;
  std::string (*of)(std::string_view bytes);
};

const checksum* find_checksum(std::string_view name) {
  static constexpr auto all = std::to_array<checksum>({
      {"CRC32", "x-amz-checksum-crc32", crc_bytes<0x04c11db7>},
      {"CRC32C", "x-amz-checksum-crc32c", crc_bytes<0x1edc6f41>},
      {"SHA1", "x-amz-checksum-sha1", sha1_bytes},
      {"SHA256", "x-amz-checksum-sha256", sha256_bytes},
  });
  const auto* found = std::ranges::find(all, name, &checksum::name);
  return found != all.end() ? found : nullptr;
}

/// S3 takes any text but printable ASCII as an encoded word of RFC 2047.
std::string metadata_text(std::string text) {
  const auto printable = [](char c) { return c >= ' ' && c <= '~'; };
  if (std::ranges::all_of(text, printable) && trim(text) == text) return text;
  return concatenate({"=?UTF-8?B?", base64_encode(text), "?="});
}

/// Whether a caller's header is about its connection or its own body, and not about the object.
bool describes_transfer(const meta_entry& entry) {
  return entry.source == meta_source::header &&
         (entry.key.starts_with("Content-") || is_hop_by_hop(entry.key));
}

}  // namespace

bool is_storage_class(std::string_view name) {
  static constexpr auto names = std::to_array<std::string_view>(
      {"", "STANDARD", "STANDARD_IA", "ONEZONE_IA", "INTELLIGENT_TIERING", "REDUCED_REDUNDANCY",
       "GLACIER_IR", "GLACIER", "DEEP_ARCHIVE"});
  return std::ranges::find(names, name) != names.end();
}

void add_storage_class(std::string_view name, header_block& headers) {
  if (!name.empty() && name != "STANDARD") headers.add("x-amz-storage-class", name);
}

void object_fields::describe(config::spec<object_fields>& spec) {
  using self = object_fields;
  spec.field("path", &self::path,
             "The object's key. By default, each message gets a key that no other has, on any "
             "replica.");
  spec.field("tags", &self::tags, "The object's tags.");
  spec.field("content_type", &self::content_type,
             "The object's Content-Type. The default is `application/octet-stream`.");
  spec.field("content_encoding", &self::content_encoding,
             "The object's Content-Encoding. The default is the one that the body arrived in.");
  spec.field("cache_control", &self::cache_control, "The object's Cache-Control.");
  spec.field("content_disposition", &self::content_disposition,
             "The object's Content-Disposition.");
  spec.field("content_language", &self::content_language, "The object's Content-Language.");
  spec.field("website_redirect_location", &self::website_redirect_location,
             "Where a bucket that serves a website redirects requests for the object.");
  spec.field("metadata", &self::metadata, "The metadata keys to leave out of the object's.");
  spec.field("storage_class", &self::storage_class,
             "The object's storage class. The default is `STANDARD`.");
  spec.field("kms_key_id", &self::kms_key_id, "The KMS key that S3 encrypts the object with.");
  spec.field("server_side_encryption", &self::server_side_encryption,
             "How S3 encrypts the object, such as `AES256`. With a `kms_key_id`, the default is "
             "`aws:kms`.");
  spec.field("checksum_algorithm", &self::checksum_algorithm,
             "A checksum for S3 to store: `CRC32`, `CRC32C`, `SHA1` or `SHA256`. The signature "
             "covers the body even without one.");
  spec.require("checksum_algorithm", "expected CRC32, CRC32C, SHA1 or SHA256", [](const self& o) {
    return o.checksum_algorithm.empty() || find_checksum(o.checksum_algorithm) != nullptr;
  });
  spec.check("path", [](const self& o) -> std::optional<std::string> {
    const auto key = object_key(o.path ? o.path->constant().value_or("any") : "any");
    return key ? std::nullopt : std::optional{key.error().summary};
  });
  spec.require("storage_class", storage_class_rule, [](const self& o) {
    return is_storage_class(o.storage_class.constant().value_or(""));
  });
}

result<request> object_fields::upload_of(const batch& messages, std::size_t index) const {
  auto key = key_of(messages, index);
  if (!key) return fail(std::move(key.error()));
  const auto& body = messages[index].body();
  request upload{"PUT", std::move(*key), {}, {}, body, sha256_hex(body->bytes)};
  auto added = add_content_headers(messages, index, upload.headers);
  if (added) added = add_storage_headers(messages, index, upload.headers);
  if (!added) return fail(std::move(added.error()));
  add_metadata(messages[index], upload.headers);
  if (const auto* sum = find_checksum(checksum_algorithm)) {
    upload.headers.add_trusted(sum->header, base64_encode(sum->of(body->bytes)));
  }
  return upload;
}

result<std::string> object_fields::key_of(const batch& messages, std::size_t index) const {
  if (!path) return unique_key();
  const auto name = evaluation::key_of(*path, messages, index);
  if (!name) return fail(name.error());
  // Messages that lack their key would all overwrite one object.
  if (!*name) return fail(fault::invalid, "every query in the object's path gave null or nothing");
  return object_key(**name);
}

result<void> object_fields::add_content_headers(const batch& messages, std::size_t index,
                                                header_block& headers) const {
  struct content_field {
    std::string_view header;
    const bloblang::interpolation* text;
    std::string_view otherwise;
  };
  const auto all = std::to_array<content_field>({
      {"Content-Type", &content_type, "application/octet-stream"},
      {"Content-Encoding", &content_encoding, messages[index].body()->content_encoding},
      {"Cache-Control", &cache_control, {}},
      {"Content-Disposition", &content_disposition, {}},
      {"Content-Language", &content_language, {}},
      {"x-amz-website-redirect-location", &website_redirect_location, {}},
  });
  for (const auto& field : all) {
    auto text = field.text->evaluate(messages, index);
    if (!text) return fail(std::move(text.error()));
    if (text->empty()) *text = field.otherwise;
    // Servers disagree on how a tab is signed.
    std::ranges::replace(*text, '\t', ' ');
    if (!text->empty()) headers.add(field.header, *text);
  }
  return {};
}

result<void> object_fields::add_storage_headers(const batch& messages, std::size_t index,
                                                header_block& headers) const {
  auto tier = storage_class.evaluate(messages, index);
  if (!tier) return fail(std::move(tier.error()));
  if (!is_storage_class(*tier)) {
    return fail(fault::invalid,
                concatenate({"the message gives no valid storage class: ", storage_class_rule}));
  }
  add_storage_class(*tier, headers);

  named_values pairs;
  for (const auto& [name, text] : tags) {
    auto content = text.evaluate(messages, index);
    if (!content) return fail(std::move(content.error()));
    pairs.emplace_back(name, std::move(*content));
  }
  if (!pairs.empty()) headers.add("x-amz-tagging", canonical_query(std::move(pairs)));

  if (!kms_key_id.empty()) headers.add("x-amz-server-side-encryption-aws-kms-key-id", kms_key_id);
  if (!server_side_encryption.empty()) {
    headers.add("x-amz-server-side-encryption", server_side_encryption);
  } else if (!kms_key_id.empty()) {
    headers.add("x-amz-server-side-encryption", "aws:kms");
  }
  return {};
}

void object_fields::add_metadata(const message& one, header_block& headers) const {
  // S3 ignores letter case, so a caller's `Tenant` must give way to the config's `tenant`.
  std::map<std::string, const meta_entry*> chosen;
  for (const auto& entry : one.meta.entries()) {
    if (entry.credential || !entry.may_be_header() || entry.key.empty() ||
        entry.content.is_null() || describes_transfer(entry) || metadata.excludes(entry.key)) {
      continue;
    }
    auto& holder = chosen["x-amz-meta-" + ascii_lower(percent_encode(entry.key))];
    if (holder == nullptr || entry.source < holder->source) holder = &entry;
  }
  for (const auto& [name, entry] : chosen) {
    std::string joined;
    for (const auto& each : entry->values()) joined.append(to_text(each)).push_back(',');
    if (!joined.empty()) joined.pop_back();
    headers.add(name, metadata_text(std::move(joined)));
  }
}

}  // namespace eddy::s3
