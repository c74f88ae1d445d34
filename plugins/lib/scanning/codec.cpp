#include <algorithm>

#include "core/base/number_text.hpp"
#include "formats/csv.hpp"
#include "plugins/lib/scanning/delimiter.hpp"
#include "plugins/lib/scanning/settings.hpp"

namespace eddy::scanning {
namespace {

tl::unexpected<error> bad_codec(std::string reason) {
  return fail(fault::invalid, std::move(reason));
}

scanner by_extension() {
  const auto when = [](const char* pattern, std::string_view codec) {
    return switch_case{pattern, parse_codec(codec)->steps};
  };
  return {.cases =
              std::vector{when(R"(\.csv$)", "csv"), when(R"(\.csv\.gz(ip)?$)", "gzip/csv"),
                          when(R"(\.tar$)", "tar"), when(R"(\.(tgz|tar\.gz(ip)?)$)", "gzip/tar"),
                          when("", "all-bytes")}};
}

/// Parses a codec's last step, which produces the records. Its argument may contain slashes.
result<scan_config> parse_last_step(std::string_view step, bool grouped) {
  scan_config settings{.grouped = grouped};
  const auto colon = step.find(':');
  const auto name = step.substr(0, colon);
  const bool has_argument = colon != std::string_view::npos;
  const std::string argument{has_argument ? step.substr(colon + 1) : ""};

  if (step == "all-bytes") {
    settings.steps.to_the_end = no_settings{};
  } else if (const auto delimiter = delimiter_of(step)) {
    settings.steps.lines = lines_settings{.custom_delimiter = *delimiter, .omit_empty = !grouped};
  } else if (step == "tar") {
    settings.steps.tar = no_settings{};
  } else if (name == "csv" || name == "csv-safe") {
    if (has_argument && !csv::is_separator(argument)) {
      return bad_codec("a CSV delimiter is one character, and not a quote or a line break");
    }
    csv_settings table;
    if (has_argument) table.separator = argument;
    settings.bad_rows_in_metadata = table.continue_on_error = name == "csv-safe";
    settings.steps.csv = table;
  } else if (name == "chunker") {
    const auto size = number_from<std::size_t>(argument).value_or(0);
    if (size == 0) {
      return bad_codec("expected a number of bytes, as in chunker:4096");
    }
    settings.steps.chunker = chunker_settings{size};
  } else if (name == "regex" && !argument.empty()) {
    if (auto problem = check_regex(argument)) return bad_codec(std::move(*problem));
    settings.steps.re_match = match_settings{argument};
  } else if (name == "avro-ocf") {
    return bad_codec("eddy does not support avro-ocf");
  } else {
    return bad_codec(
        "expected auto, lines, all-bytes, delim:X, csv, csv:X, csv-safe, chunker:N, regex:X or "
        "tar, which may follow gzip/ or skipbom/");
  }
  return settings;
}

}  // namespace

result<scan_config> parse_codec(std::string_view codec) {
  if (codec == "auto") return scan_config{by_extension()};
  if (codec == "csv-gzip") return parse_codec("gzip/csv");
  if (codec == "tar-gzip") return parse_codec("gzip/tar");

  const auto slash = codec.find('/');
  const auto first = codec.substr(0, slash);
  const auto* packed =
      std::ranges::find(formats::compressions, first, &formats::named_compression::name);
  if (slash != std::string_view::npos &&
      (first == "skipbom" || packed != formats::compressions.end())) {
    auto settings = parse_codec(codec.substr(slash + 1));
    if (!settings) return settings;
    settings->steps =
        first == "skipbom"
            ? scanner{.skip_bom = skip_bom_settings{settings->steps}}
            : scanner{.decompress = decompress_settings{packed->algorithm, settings->steps}};
    return settings;
  }
  constexpr std::string_view grouping = "/multipart";
  const bool grouped = codec.ends_with(grouping);
  return parse_last_step(codec.substr(0, codec.size() - (grouped ? grouping.size() : 0)), grouped);
}

}  // namespace eddy::scanning
