#include "plugins/lib/schema_registry/serde.hpp"

#include <fmt/core.h>

#include "core/encoding/big_endian.hpp"
#include "core/encoding/percent.hpp"
#include "formats/json_schema.hpp"
#include "formats/protobuf.hpp"
#include "formats/varint.hpp"
#include "plugins/lib/content/decoded_document.hpp"

namespace eddy::schema_registry {
namespace {

constexpr std::size_t header_size = 5;

using compiled_serde = result<std::shared_ptr<const serde>>;

class avro_serde final : public serde {
 public:
  static compiled_serde of(const registered_schema& source, avro::unions style) {
    std::vector<std::string> others;
    for (const auto& other : source.references) {
      // One schema may be referred to under the name of each type that it defines.
      if (std::ranges::count(others, other.text) == 0) others.push_back(other.text);
    }
    auto schema = avro::schema::parse(source.text, others);
    if (!schema) return fail(std::move(schema.error()));
    return std::make_shared<avro_serde>(source.id, std::move(*schema), style);
  }

  avro_serde(std::uint32_t id, avro::schema schema, avro::unions style)
      : serde{id}, schema_{std::move(schema)}, style_{style} {}

 private:
  result<void> append_data(const message& plain, const value& document,
                           std::string& bytes) const override {
    return schema_.encode(document, style_, plain.meta.policy().limits.max_body_bytes, bytes);
  }

  result<void> decode_data(const message& encoded, std::string_view data,
                           batch& out) const override {
    return content::add_decoded(encoded, out, [&] {
      return schema_.decode(data, style_, encoded.meta.policy().limits.max_json_depth);
    });
  }

  avro::schema schema_;
  avro::unions style_;
};

/// The data starts with the path to its message type: a count, and that many indexes. A count of
/// zero stands for the file's first type.
class protobuf_serde final : public serde {
 public:
  static compiled_serde of(const registered_schema& source) {
    const auto root = fmt::format("schema {}", source.id);
    protobuf::sources files{{root, source.text}};
    for (const auto& other : source.references) files.emplace(other.name, other.text);
    auto schema = protobuf::schema::compile(files);
    if (!schema) return fail(std::move(schema.error()));
    if (schema->types_in(root).empty()) return fail(fault::invalid, "it declares no message");
    return std::make_shared<protobuf_serde>(source.id, std::move(*schema), root);
  }

  protobuf_serde(std::uint32_t id, protobuf::schema schema, const std::string& root)
      : serde{id}, schema_{std::move(schema)}, types_{schema_.types_in(root)} {}

 private:
  result<void> append_data(const message& /*plain*/, const value& document,
                           std::string& bytes) const override {
    result<void> first;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      bytes.resize(header_size);
      if (i > 0) formats::append_varint(bytes, formats::to_zigzag(1));
      formats::append_varint(bytes, formats::to_zigzag(static_cast<std::int64_t>(i)));
      auto tried = types_[i].encode(document, /*discard_unknown=*/false, bytes);
      if (tried) return tried;
      if (i == 0) first = std::move(tried);
    }
    return first;
  }

  result<void> decode_data(const message& encoded, std::string_view data,
                           batch& out) const override {
    const auto type = take_type(data);
    if (!type) return fail(fault::invalid, "the message's indexes name no type of its schema");
    return content::add_decoded(encoded, out, [&] {
      return type->decode(data, {}, encoded.meta.policy().limits.max_json_depth);
    });
  }

  std::optional<protobuf::message_type> take_type(std::string_view& data) const {
    const auto take_index = [&] {
      return static_cast<std::size_t>(formats::from_zigzag(formats::take_varint(data).value_or(1)));
    };
    std::optional<protobuf::message_type> type;
    for (auto count = take_index(); count > 0; --count) {
      const auto nested = type ? type->nested() : std::vector<protobuf::message_type>{};
      const auto& choices = type ? nested : types_;
      const auto index = take_index();
      if (index >= choices.size()) return std::nullopt;
      type = choices[index];
    }
    return type.value_or(types_.front());
  }

  protobuf::schema schema_;
  std::vector<protobuf::message_type> types_;
};

class json_serde final : public serde {
 public:
  static compiled_serde of(const registered_schema& source) {
    const auto load = [&](const std::string& url) { return referred_to(source, url); };
    auto schema = json_schema::schema::parse(source.text, {"registry:/schema", load});
    if (!schema) return fail(std::move(schema.error()));
    return std::make_shared<json_serde>(source.id, std::move(*schema));
  }

  json_serde(std::uint32_t id, json_schema::schema schema)
      : serde{id}, schema_{std::move(schema)} {}

 private:
  /// A reference's name is a `$ref` as it was written, and `url` is that `$ref` made absolute.
  static result<std::string> referred_to(const registered_schema& source, const std::string& url) {
    const auto plain = '/' + percent_decode(url).value_or(url);
    const std::string* best = nullptr;
    std::size_t longest = 0;
    for (const auto& other : source.references) {
      std::string_view name = other.name;
      while (name.starts_with("./") || name.starts_with("../") || name.starts_with('/')) {
        name.remove_prefix(name.find('/') + 1);
      }
      if (name.size() > longest && plain.ends_with('/' + std::string{name})) {
        best = &other.text;
        longest = name.size();
      }
    }
    if (best != nullptr) return *best;
    return fail(fault::invalid, url + " is not among its references");
  }

  result<void> append_data(const message& plain, const value& document,
                           std::string& bytes) const override {
    return schema_.validate(document)
        .and_then([&] { return plain.text_or_binary(); })
        .map([&](std::string_view text) { bytes += text; });
  }

  result<void> decode_data(const message& encoded, std::string_view data,
                           batch& out) const override {
    auto& made = out.emplace_back(encoded);
    made.set_body(make_payload(encoded.meta, std::string{data}, "application/json"));
    made.rewritten = true;
    return made.json().and_then([&](const value* document) { return schema_.validate(*document); });
  }

  json_schema::schema schema_;
};

}  // namespace

std::size_t registered_schema::text_bytes() const {
  auto total = text.size();
  for (const auto& other : references) total += other.text.size();
  return total;
}

result<std::uint32_t> schema_id_of(const message& encoded) {
  const auto bytes = encoded.decoded_bytes();
  if (!bytes) return fail(bytes.error());
  // An ID is a signed number, and never negative.
  if (bytes->size() < header_size || (*bytes)[0] != 0 || ((*bytes)[1] & 0x80) != 0) {
    return fail(fault::invalid, "the message does not start with a zero byte and a schema ID");
  }
  return from_big_endian32(bytes->substr(1));
}

compiled_serde serde::compile(const registered_schema& schema, avro::unions style) {
  if (schema.type == "AVRO") return avro_serde::of(schema, style);
  if (schema.type == "PROTOBUF") return protobuf_serde::of(schema);
  if (schema.type == "JSON") return json_serde::of(schema);
  return fail(fault::invalid, "its type is not AVRO, PROTOBUF or JSON");
}

result<void> serde::encode(const message& plain, batch& out) const {
  const auto document = plain.json();
  if (!document) return fail(document.error());
  auto bytes = '\0' + to_big_endian32(id_);
  return append_data(plain, **document, bytes).map([&] {
    auto& made = out.emplace_back(plain);
    made.set_body(make_payload(plain.meta, std::move(bytes), "application/octet-stream"));
    made.rewritten = true;
  });
}

result<void> serde::decode(const message& encoded, batch& out) const {
  return encoded.decoded_bytes().and_then(
      [&](std::string_view bytes) { return decode_data(encoded, bytes.substr(header_size), out); });
}

}  // namespace eddy::schema_registry
