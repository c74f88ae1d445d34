#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace google::protobuf {
class Descriptor;
class DescriptorPool;
}  // namespace google::protobuf

/// Converts between Protobuf's wire format and `value`, which is shaped as in Protobuf's JSON
/// mapping. libprotobuf compiles the schemas. The conversion is eddy's own, so that no dynamic
/// message or JSON text lies in between, and `value_meter` sees all the memory.
namespace eddy::protobuf {

struct decode_options {
  /// Keys are spelled as in the schema, and not in lowerCamelCase.
  bool use_proto_names = false;
  /// Fields that are not set appear with their zero values.
  bool emit_unpopulated = false;
};

/// Valid as long as its `schema`. Any number of threads may use it at once. Each failure is
/// `fault::invalid`.
class message_type {
 public:
  message_type(const google::protobuf::DescriptorPool& pool,
               const google::protobuf::Descriptor& type)
      : pool_{&pool}, type_{&type} {}

  /// Fields that the schema lacks are dropped.
  result<value> decode(std::string_view bytes, const decode_options& options,
                       std::size_t max_depth) const;

  /// Appends the message to `out`.
  result<void> encode(const value& document, bool discard_unknown, std::string& out) const;

  /// The types that are declared inside this one, in order.
  std::vector<message_type> nested() const;

 private:
  const google::protobuf::DescriptorPool* pool_;
  const google::protobuf::Descriptor* type_;
};

/// The text of `.proto` files, by the names under which they are imported.
using sources = std::map<std::string, std::string>;

/// Reads the `.proto` files in and below these folders. Blocks.
result<sources> read_sources(std::span<const std::string> folders);

/// Compiled `.proto` files. They may import Google's well-known types. Copies share them.
class schema {
 public:
  /// An error names the file and the place in it.
  static result<schema> compile(const sources& files);

  result<message_type> find(const std::string& full_name) const;

  /// The types at the top level of one of the files, in order.
  std::vector<message_type> types_in(const std::string& file) const;

 private:
  explicit schema(std::shared_ptr<const google::protobuf::DescriptorPool> pool)
      : pool_{std::move(pool)} {}

  std::shared_ptr<const google::protobuf::DescriptorPool> pool_;
};

}  // namespace eddy::protobuf
