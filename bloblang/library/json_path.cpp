#include "bloblang/json_path/json_path.hpp"

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {

void add_json_path(library& to) {
  const auto prepare = [](const value& source) {
    return json_path::compile(source.text()).map([](json_path::term compiled) -> prepared_ptr {
      return std::make_shared<json_path::term>(std::move(compiled));
    });
  };
  to.topic("Objects");
  to.method("json_path", type::any,
            "What a [JSONPath](bloblang.md#jsonpath) selects: an array of the matches if it can "
            "have several, and otherwise the one value.")
      .takes({.name = "expression", .accepts = type::text, .prepare = prepare})
      .runs([](call& c) -> outcome {
        auto found = c.prepared<json_path::term>(0)({c.run(), c.target(), c.target()});
        if (!found) return c.fail("the JSONPath leads to no value");
        return std::move(*found);
      });
}

}  // namespace eddy::bloblang
