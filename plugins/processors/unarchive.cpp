#include <fmt/core.h>

#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "formats/archives.hpp"
#include "formats/csv.hpp"
#include "plugins/lib/content/each_message.hpp"
#include "plugins/lib/content/split_builder.hpp"

namespace eddy::processors {
namespace {

struct unarchiver final : plugin::processor {
  static constexpr std::string_view format_names =
      "`lines`, `json_array`, `json_map`, `json_documents`, `csv`, `csv:X` with the delimiter X, "
      "`xml_documents_to_json`, `xml_documents_to_json:cast`, `tar`, `zip` or `binary`";

  std::string format;

  static void describe(plugin::spec<unarchiver>& spec) {
    spec.name("unarchive")
        .summary(
            "Replaces each message with the messages inside it, which inherit its metadata. The "
            "files of a tar or zip also get `archive_filename`, and the values of a map get "
            "`archive_key`. CSV is read as [the scanner](files.md#csv) reads it. A message that "
            "cannot be split stays whole and is marked as errored.");
    spec.field("format", &unarchiver::format, fmt::format("{}.", format_names)).required();
    spec.require("format", fmt::format("expected {}", format_names), [](const unarchiver& self) {
      formats::memory_reader nothing{{}};
      return self.takes_json() || self.reader({}, nothing, {}) != nullptr;
    });
    spec.example({.config = "{format: csv}",
                  .input = "sku,qty\nA1,2\n",
                  .output = R"({"qty":"2","sku":"A1"})"});
  }

  plugin::processor_traits traits() const override { return {.splits = true, .per_message = true}; }

  std::vector<std::string_view> metadata_keys() const override {
    return {"archive_filename", "archive_key"};
  }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    const bool may_expand = format == "zip" || format == "tar";
    return content::convert_each(
        job, here, may_expand || heavy(job.messages), [this](const message& whole, batch& out) {
          content::split_builder parts{whole, out};
          value_meter meter{whole.meta};
          auto done = meter.watch(
              [&] { return takes_json() ? split_json(whole, parts) : split(whole, parts); });
          if (done) parts.commit();
          return done;
        });
  }

 private:
  bool takes_json() const { return format == "json_array" || format == "json_map"; }

  /// Returns the record reader for `format`, or null for the JSON formats and unknown formats.
  formats::record_reader_ptr reader(std::string_view bytes, formats::byte_reader& source,
                                    const formats::record_limit& limit) const {
    if (format == "lines") return formats::read_delimited(source, "\n", false, limit);
    if (format == "json_documents") return formats::read_json_documents(source, limit);
    if (format == "xml_documents_to_json" || format == "xml_documents_to_json:cast") {
      return formats::read_xml_documents(source, format.ends_with(":cast"), limit);
    }
    if (format == "csv") return formats::read_table(source, {}, limit);
    if (format.starts_with("csv:") && csv::is_separator(format.substr(4))) {
      return formats::read_table(source, {.separator = format.substr(4)}, limit);
    }
    if (format == "tar") return formats::read_tar(source, "archive_filename", limit);
    if (format == "zip") return formats::read_zip(bytes, "archive_filename", limit);
    return format == "binary" ? formats::read_length_prefixed(bytes) : nullptr;
  }

  result<void> split(const message& whole, content::split_builder& parts) const {
    const bool binary = format == "tar" || format == "zip" || format == "binary";
    auto bytes = binary ? whole.content() : whole.text_or_binary();
    if (!bytes) return fail(bytes.error());
    const auto last = bytes->find_last_not_of("\r\n");
    if (format == "lines" && last != std::string_view::npos) bytes = bytes->substr(0, last + 1);
    const auto& bounds = whole.meta.policy().limits;
    formats::memory_reader source{*bytes};
    const auto records =
        reader(*bytes, source, {.bytes = bounds.max_body_bytes, .depth = bounds.max_json_depth});
    for (;;) {
      auto next = formats::catching_read_errors([&] { return records->next(); });
      if (!next) return fail(next.error());
      if (!*next) break;
      if (auto added = parts.add(std::move(**next)); !added) return added;
    }
    // An empty body is one empty line, and is not lost.
    if (format == "lines" && bytes->empty()) return parts.add({});
    return {};
  }

  result<void> split_json(const message& whole, content::split_builder& parts) const {
    const auto parsed = whole.json();
    if (!parsed) return fail(parsed.error());
    const auto& document = **parsed;
    const bool wants_array = format == "json_array";
    if (wants_array ? !document.is_array() : !document.is_object()) {
      return fail(fault::invalid, wants_array ? "expected a JSON array" : "expected a JSON object");
    }
    for (const auto& item : document.items()) {
      if (auto added = parts.add({.document = item}); !added) return added;
    }
    for (const auto& member : document.members()) {
      auto added =
          parts.add({.document = member.content, .keys = {{"archive_key", member.name()}}});
      if (!added) return added;
    }
    return {};
  }
};

}  // namespace

void add_unarchive(plugin::registry& registry) { registry.add<unarchiver>(); }

}  // namespace eddy::processors
