#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"
#include "formats/csv.hpp"
#include "formats/json_schema.hpp"
#include "formats/msgpack.hpp"
#include "formats/records.hpp"
#include "formats/xml.hpp"
#include "formats/yaml.hpp"

namespace eddy::bloblang {
namespace {

outcome parsed_document(const call& c, result<value> document) {
  return document ? outcome{std::move(*document)} : format_failure(c, document.error());
}

outcome written_document(const call& c, const result<std::string>& bytes) {
  return bytes ? outcome{value::bytes(*bytes)} : format_failure(c, bytes.error());
}

fallible<prepared_ptr> check_csv_separator(const value& separator) {
  if (csv::is_separator(separator.text())) return nullptr;
  return refusal("expected one character, and not a quote or a line break");
}

result<value> csv_rows(const call& c) {
  if (c.text().find_first_not_of("\r\n") == std::string_view::npos) {
    return fail(fault::invalid, "the CSV has no rows");
  }
  formats::table_settings how{.has_header = c.boolean(0), .lazy_quotes = c.boolean(2)};
  if (c.given(1)) how.separator = c.text(1);
  formats::memory_reader source{c.text()};
  const auto rows = formats::read_table(source, std::move(how), {.bytes = c.text().size()});
  return formats::catching_read_errors([&] {
    array_builder all{c.run()};
    while (auto row = rows->next()) {
      auto& cells = row->document.value();
      c.run().spend((cells.items().size() + cells.members().size()) / 2);
      all.add(std::move(cells));
    }
    return all.finish();
  });
}

outcome parse_csv(call& c) { return parsed_document(c, csv_rows(c)); }

outcome parse_xml(call& c) {
  spend_on_format(c);
  return parsed_document(c, xml::parse(c.text(), c.run().bounds().max_json_depth, c.boolean(0)));
}

outcome format_xml(call& c) {
  spend_on_format(c);
  const auto indent = c.boolean(1) ? std::nullopt : std::optional{c.text(0)};
  return written_document(c, xml::format(c.target(), indent, c.run().bounds().max_value_bytes));
}

outcome parse_yaml(call& c) {
  spend_on_format(c);
  return parsed_document(c, yaml::parse(c.text(), c.run().bounds().max_json_depth));
}

outcome format_yaml(call& c) {
  spend_on_format(c);
  return written_document(c, yaml::write(c.target(), c.run().bounds().max_value_bytes));
}

outcome parse_msgpack(call& c) {
  spend_on_format(c);
  return parsed_document(c, msgpack::parse(c.text(), c.run().bounds().max_json_depth));
}

outcome format_msgpack(call& c) {
  spend_on_format(c);
  return written_document(c, msgpack::write(c.target()));
}

fallible<prepared_ptr> prepare_schema(const value& text) {
  auto compiled = json_schema::schema::parse(text.text());
  if (!compiled) return refusal(compiled.error().summary);
  return std::make_shared<json_schema::schema>(std::move(*compiled));
}

outcome match_schema(call& c) {
  spend_on_format(c);
  auto checked = c.prepared<json_schema::schema>(0).validate(c.target());
  if (checked) return c.target();
  if (c.run().viewed().from_service) checked.error().kind = fault::refused;
  return std::move(checked.error());
}

}  // namespace

void add_documents(library& to) {
  to.topic("Documents");
  to.method("parse_csv", type::text,
            "An object for each row after the header, or an array for each row. Cells are strings. "
            "It reads as [the scanner](files.md#csv) does, with commas unless told otherwise.")
      .takes({"parse_header_row", type::boolean, true})
      .takes({.name = "delimiter",
              .accepts = type::text,
              .optional = true,
              .prepare = check_csv_separator})
      .takes({"lazy_quotes", type::boolean, false})
      .runs(parse_csv);
  to.method("parse_xml", type::text,
            "An object in which attributes start with `-`, text beside them is `#text`, and a "
            "repeated element is an array. `cast` reads numbers and booleans as such.")
      .takes({"cast", type::boolean, false})
      .runs(parse_xml);
  to.method("format_xml", type::object,
            "The reverse of `parse_xml`, in bytes. Several members get the root `doc`.")
      .takes({"indent", type::text, "    "})
      .takes({"no_indent", type::boolean, false})
      .runs(format_xml);
  to.method("parse_yaml", type::text, "One YAML document, with its aliases applied.")
      .runs(parse_yaml);
  to.method("format_yaml", type::any, "The value as YAML, in bytes.").runs(format_yaml);
  to.method("parse_msgpack", type::text, "One MessagePack value.").runs(parse_msgpack);
  to.method("format_msgpack", type::any, "The value as MessagePack, in bytes.")
      .runs(format_msgpack);
  to.method("json_schema", type::any,
            "The value, if it matches a [JSON Schema](json-schema.md). Otherwise it fails as the "
            "caller's fault, with a line for each problem.")
      .takes({.name = "schema", .accepts = type::text, .prepare = prepare_schema})
      .runs(match_schema);
}

}  // namespace eddy::bloblang
