#include "plugins/lib/scanning/settings.hpp"

#include <re2/re2.h>

#include "formats/csv.hpp"
#include "plugins/lib/fields/compression.hpp"

namespace eddy::config {

/// Declared nullable, because a field that is not nullable gets its own copy of the schema. The
/// reference would then repeat every scanner under each scanner that contains another.
template <>
struct codec<scanning::scanner> {
  static value_type type() {
    return {.name = "scanner",
            .form = shape::object,
            .nullable = true,
            .nested = &schema_of<scanning::scanner>};
  }

  static bool read(const node& source, scanning::scanner& out, context& ctx) {
    return read_object(schema_of<scanning::scanner>(), source, &out, ctx);
  }
};

template <class T>
struct codec<scanning::boxed_optional<T>> {
  static value_type type() {
    auto inner = codec<T>::type();
    inner.nullable = true;
    return inner;
  }

  static bool read(const node& source, scanning::boxed_optional<T>& out, context& ctx) {
    T settings{};
    if (!config::read(source, settings, ctx)) return false;
    out = std::move(settings);
    return true;
  }
};

}  // namespace eddy::config

namespace eddy::scanning {
namespace {

constexpr const char* max_size_doc =
    "The maximum size of a message. `limits.max_body_bytes` applies if it is lower.";
constexpr const char* into_doc = "The scanner that reads the result. `to_the_end` by default.";

}  // namespace

std::optional<std::string> check_regex(const std::string& pattern) {
  const RE2 compiled{pattern, RE2::Quiet};
  if (compiled.ok()) return std::nullopt;
  return "invalid regular expression: " + compiled.error();
}

void lines_settings::describe(config::spec<lines_settings>& spec) {
  spec.field("custom_delimiter", &lines_settings::custom_delimiter,
             "The text that separates messages, instead of a line break.");
  spec.field("max_buffer_size", &lines_settings::max_buffer_size, max_size_doc).bytes();
  spec.field("omit_empty", &lines_settings::omit_empty, "Skips empty lines.");
}

void csv_settings::describe(config::spec<csv_settings>& spec) {
  spec.field("custom_delimiter", &csv_settings::separator,
             "The character that separates fields, instead of a comma.");
  spec.field("parse_header_row", &csv_settings::has_header,
             "Whether the first row names the columns. If not, each message is an array.");
  spec.field("lazy_quotes", &csv_settings::lazy_quotes, "Treats a misplaced quote as text.");
  spec.field("continue_on_error", &csv_settings::continue_on_error,
             "Turns a bad row into an errored message that holds the row's text, and continues.");
  spec.field("expected_headers", &csv_settings::expected_header,
             "The header that a file must have.");
  spec.field("expected_number_of_fields", &csv_settings::expected_width,
             "The number of fields in every row. With 0, the first row sets the number.");
  spec.require("custom_delimiter", "expected one character, and not a quote or a line break",
               [](const csv_settings& self) {
                 return !self.separator || self.separator->empty() ||
                        csv::is_separator(*self.separator);
               });
  spec.require("expected_headers", "needs parse_header_row", [](const csv_settings& self) {
    return self.has_header || self.expected_header.empty();
  });
}

void xml_settings::describe(config::spec<xml_settings>& spec) {
  spec.field("operator", &xml_settings::operation, "Converts each document as `parse_xml` does.")
      .options({"to_json"});
  spec.field("cast", &xml_settings::cast,
             "Converts text that is a number or a boolean to that type.");
}

void chunker_settings::describe(config::spec<chunker_settings>& spec) {
  spec.field("size", &chunker_settings::size, "The size of each message. The last may be smaller.")
      .bytes()
      .min(1)
      .required();
}

void match_settings::describe(config::spec<match_settings>& spec) {
  spec.field("pattern", &match_settings::pattern, "An RE2 expression.").required().not_empty();
  spec.field("max_buffer_size", &match_settings::max_buffer_size, max_size_doc).bytes();
  spec.check("pattern", [](const match_settings& self) { return check_regex(self.pattern); });
}

void decompress_settings::describe(config::spec<decompress_settings>& spec) {
  fields::declare_algorithm(spec, &decompress_settings::algorithm);
  spec.field("into", &decompress_settings::into, into_doc);
}

void skip_bom_settings::describe(config::spec<skip_bom_settings>& spec) {
  spec.field("into", &skip_bom_settings::into, into_doc);
}

void switch_case::describe(config::spec<switch_case>& spec) {
  spec.field("re_match_name", &switch_case::name_pattern,
             "An RE2 expression to find in the file's path. Without one, every file matches.");
  spec.field("scanner", &switch_case::then, "The scanner for a matching file.").required();
  spec.check("re_match_name",
             [](const switch_case& self) { return check_regex(self.name_pattern); });
}

int scanner::count_set() const {
  const auto count = [](const auto&... each) { return ((each ? 1 : 0) + ...); };
  return count(lines, to_the_end, csv, json_documents, xml_documents, chunker, re_match, tar,
               decompress, skip_bom, cases);
}

bool scanner::operator==(const scanner& other) const = default;

void scanner::describe(config::spec<scanner>& spec) {
  spec.field("lines", &scanner::lines, "A message for each line.");
  spec.field("to_the_end", &scanner::to_the_end, "`{}`: everything is one message.");
  spec.field("csv", &scanner::csv, "A message for each row, with its index in `csv_row`.");
  spec.field("json_documents", &scanner::json_documents, "`{}`: a message for each JSON value.");
  spec.field("xml_documents", &scanner::xml_documents, "A message for each root element.");
  spec.field("chunker", &scanner::chunker, "Messages of a fixed size.");
  spec.field("re_match", &scanner::re_match, "Starts a message at each match of a pattern.");
  spec.field("tar", &scanner::tar, "`{}`: a message for each file, with its path in `tar_name`.");
  spec.field("decompress", &scanner::decompress,
             "Decompresses the stream, then passes it to another scanner.");
  spec.field("skip_bom", &scanner::skip_bom,
             "Drops a byte order mark, then passes the stream to another scanner.");
  spec.field("switch", &scanner::cases, "Takes the first case that matches the file's path.");
  spec.unsupported({"avro"});
  spec.require("", "choose one scanner", [](const scanner& self) { return self.count_set() <= 1; });
}

void scanner_fields::describe(config::spec<scanner_fields>& spec) {
  spec.field("scanner", &scanner_fields::steps,
             "[How bytes become messages](files.md#scanners). Lines by default.");
  spec.field("codec", &scanner_fields::codec,
             "[The older way to choose a scanner](files.md#codecs), such as `gzip/csv`. It "
             "overrides `scanner`.");
  spec.field("max_buffer", &scanner_fields::max_buffer, max_size_doc).bytes();
  spec.check("codec", [](const scanner_fields& self) -> std::optional<std::string> {
    if (!self.codec) return std::nullopt;
    const auto parsed = parse_codec(*self.codec);
    return parsed ? std::nullopt : std::optional{parsed.error().summary};
  });
}

scan_config scanner_fields::to_scan_config() const {
  auto settings = codec ? parse_codec(*codec).value() : scan_config{steps};
  if (settings.steps.count_set() == 0) settings.steps.lines = lines_settings{};
  settings.max_buffer = max_buffer;
  return settings;
}

}  // namespace eddy::scanning
