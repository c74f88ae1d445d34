#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/message/message.hpp"
#include "formats/avro.hpp"

namespace eddy::schema_registry {

/// A schema as the registry has it, with all that it refers to.
struct registered_schema {
  struct reference {
    /// What the referring schema calls it.
    std::string name;
    std::string text;
  };

  std::uint32_t id = 0;
  /// `AVRO`, `PROTOBUF` or `JSON`.
  std::string type;
  std::string text;
  /// Each comes after those that it refers to.
  std::vector<reference> references;

  std::size_t text_bytes() const;
};

/// Returns the schema ID at the start of a message in Confluent's wire format.
result<std::uint32_t> schema_id_of(const message& encoded);

/// Converts between JSON and Confluent's wire format, for one schema: a zero byte, the schema's ID
/// in four bytes, and the data. Any number of threads may use it at once.
class serde {
 public:
  static result<std::shared_ptr<const serde>> compile(const registered_schema& schema,
                                                      avro::unions style);

  explicit serde(std::uint32_t id) : id_{id} {}
  serde(const serde&) = delete;
  serde& operator=(const serde&) = delete;
  virtual ~serde() = default;

  /// These append the converted message to `out`.
  result<void> encode(const message& plain, batch& out) const;
  result<void> decode(const message& encoded, batch& out) const;

 private:
  virtual result<void> append_data(const message& plain, const value& document,
                                   std::string& bytes) const = 0;
  virtual result<void> decode_data(const message& encoded, std::string_view data,
                                   batch& out) const = 0;

  std::uint32_t id_;
};

}  // namespace eddy::schema_registry
