#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/base/error.hpp"
#include "core/value/value.hpp"
#include "formats/json_schema.hpp"

namespace eddy::json_schema {

/// A schema that names no draft has the keywords of them all.
enum class draft : std::uint8_t { v4, v6, v7, v2019, v2020, unnamed };

/// A document, or a part of one that has its own `$id`.
struct schema_resource {
  std::string url;
  /// Empty if the resource's `$schema` is unknown.
  std::optional<draft> dialect;
  /// `$recursiveAnchor` is stored under the empty name.
  std::map<std::string, const value*> dynamic_anchors;
};

/// Loads the documents of one schema, and resolves each `$ref` in them.
class documents {
 public:
  documents(const value& root, const origin& from);

  const value& root() const { return loaded_.front(); }

  struct target {
    const value* part;
    /// Set if the reference names a dynamic anchor.
    std::optional<std::string> dynamic_anchor;
  };

  /// Follows `reference`, which is written in the schema object `holder`.
  result<target> follow(const value& holder, std::string_view reference);

  const schema_resource& resource_of(const value& part) const;

 private:
  void add(value document, const std::string& url, std::optional<draft> dialect);
  void index(const value& part, schema_resource* resource, bool is_schema);
  schema_resource* identify(const value& schema, schema_resource* outer);
  result<const value*> load(const std::string& url, const schema_resource& referrer);

  const origin& from_;
  std::deque<value> loaded_;
  std::deque<schema_resource> resources_;
  std::map<std::string, const value*> by_url_;
  std::unordered_map<const value*, const schema_resource*> resource_of_;
};

}  // namespace eddy::json_schema
