#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

namespace eddy::json_schema {

struct rule_set;

/// Where a schema comes from, for its references to other documents.
struct origin {
  /// The URL that relative references start from.
  std::string url;
  /// Returns the text at a URL. Called only while compiling. If unset, external references fail.
  std::function<result<std::string>(const std::string& url)> load;
};

/// Returns the origin of a schema file, which may refer to other files but never to the network.
origin in_file(const std::string& path);

/// A compiled JSON Schema of draft 4, 6, 7, 2019-09 or 2020-12. A schema without `$schema` may mix
/// drafts.
///
/// Copies share the compiled form, and any number of threads may validate at once.
class schema {
 public:
  /// An error names the place in the schema.
  static result<schema> compile(const value& document, const origin& from = {});
  static result<schema> parse(std::string_view json_text, const origin& from = {});

  /// A mismatch is `fault::invalid`. Its `reason()` has a line for each of the first problems, such
  /// as "items.0.qty must be greater than 0", and its summary quotes nothing from the document.
  /// The work is bounded by a multiple of the document's size.
  result<void> validate(const value& document) const;

  /// Returns a warning for each keyword or format in the schema that checks nothing.
  const std::vector<std::string>& warnings() const;

 private:
  explicit schema(std::shared_ptr<const rule_set> rules) : rules_{std::move(rules)} {}

  std::shared_ptr<const rule_set> rules_;
};

}  // namespace eddy::json_schema
