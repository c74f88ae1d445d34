#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "core/error.hpp"
#include "core/value.hpp"
#include "formats/json_schema.hpp"

namespace eddy::json_schema {

/// The documents of one schema, and what each `$ref` in them stands for.
class documents {
 public:
  documents(const value& root, const origin& from);

  const value& root() const { return loaded_.front(); }

  /// Follows `reference`, which is written in the schema object `holder`.
  result<const value*> follow(const value& holder, std::string_view reference);

 private:
  void add(value document, const std::string& url);
  void index(const value& part, const std::string* base, bool is_schema);
  result<const value*> resource(const std::string& url);

  const origin& from_;
  std::deque<value> loaded_;
  std::map<std::string, const value*> by_url_;
  /// These point at keys of `by_url_`.
  std::unordered_map<const value*, const std::string*> bases_;
};

}  // namespace eddy::json_schema
