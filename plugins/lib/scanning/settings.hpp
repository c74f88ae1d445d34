#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config/spec.hpp"
#include "formats/compression.hpp"
#include "formats/records.hpp"

/// The `scanner` and `codec` settings, which say how an input splits a byte stream into messages.
namespace eddy::scanning {

/// Optional settings that count as set once their key is written, even with no value. They are held
/// by pointer, so that a scanner can contain another scanner.
template <class T>
struct boxed_optional : std::shared_ptr<const T> {
  boxed_optional() = default;
  boxed_optional(T settings)
      : std::shared_ptr<const T>{std::make_shared<const T>(std::move(settings))} {}

  bool operator==(const boxed_optional& other) const {
    return *this && other ? **this == *other : !*this == !other;
  }
};

struct no_settings {
  bool operator==(const no_settings&) const = default;
  static void describe(config::spec<no_settings>& /*spec*/) {}
};

struct lines_settings {
  std::string custom_delimiter;
  std::optional<std::size_t> max_buffer_size;
  bool omit_empty = true;

  bool operator==(const lines_settings&) const = default;
  static void describe(config::spec<lines_settings>& spec);
};

struct csv_settings : formats::table_settings {
  bool operator==(const csv_settings&) const = default;
  static void describe(config::spec<csv_settings>& spec);
};

struct xml_settings {
  std::string operation = "to_json";
  bool cast = false;

  bool operator==(const xml_settings&) const = default;
  static void describe(config::spec<xml_settings>& spec);
};

struct chunker_settings {
  std::size_t size = 0;

  bool operator==(const chunker_settings&) const = default;
  static void describe(config::spec<chunker_settings>& spec);
};

struct match_settings {
  std::string pattern;
  std::optional<std::size_t> max_buffer_size;

  bool operator==(const match_settings&) const = default;
  static void describe(config::spec<match_settings>& spec);
};

struct decompress_settings;
struct skip_bom_settings;
struct switch_case;

/// The choice of scanner. At most one member is set.
struct scanner {
  boxed_optional<lines_settings> lines;
  boxed_optional<no_settings> to_the_end;
  boxed_optional<csv_settings> csv;
  boxed_optional<no_settings> json_documents;
  boxed_optional<xml_settings> xml_documents;
  boxed_optional<chunker_settings> chunker;
  boxed_optional<match_settings> re_match;
  boxed_optional<no_settings> tar;
  boxed_optional<decompress_settings> decompress;
  boxed_optional<skip_bom_settings> skip_bom;
  boxed_optional<std::vector<switch_case>> cases;

  int count_set() const;

  bool operator==(const scanner& other) const;
  static void describe(config::spec<scanner>& spec);
};

struct decompress_settings {
  formats::compression algorithm{};
  scanner into;

  bool operator==(const decompress_settings&) const = default;
  static void describe(config::spec<decompress_settings>& spec);
};

struct skip_bom_settings {
  scanner into;

  bool operator==(const skip_bom_settings&) const = default;
  static void describe(config::spec<skip_bom_settings>& spec);
};

struct switch_case {
  std::string name_pattern;
  scanner then;

  bool operator==(const switch_case&) const = default;
  static void describe(config::spec<switch_case>& spec);
};

/// Everything that decides how a stream is split, whether it came from `scanner` or from `codec`.
struct scan_config {
  scanner steps;
  std::optional<std::size_t> max_buffer;
  /// For the codec `multipart`: records are grouped into batches, and an empty record ends a batch.
  bool grouped = false;
  /// For the codec `csv-safe`: a bad row is reported in metadata, and its message is not errored.
  bool bad_rows_in_metadata = false;

  bool operator==(const scan_config&) const = default;
};

/// Parses a `codec`, such as `gzip/csv`, which is the older way to choose a scanner.
result<scan_config> parse_codec(std::string_view codec);

/// Returns why `pattern` is not a valid regular expression, or nothing if it is valid.
std::optional<std::string> check_regex(const std::string& pattern);

/// The config fields of an input that reads a byte stream.
struct scanner_fields {
  scanner steps;
  std::optional<std::string> codec;
  std::optional<std::size_t> max_buffer;

  scan_config to_scan_config() const;

  static void describe(config::spec<scanner_fields>& spec);
};

}  // namespace eddy::scanning
