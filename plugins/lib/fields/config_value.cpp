#include "plugins/lib/fields/config_value.hpp"

#include "core/value/json.hpp"

namespace eddy::fields {

value to_value(const config::node& source) {
  if (source.is_null()) return nullptr;
  if (source.is_scalar()) {
    return source.plain ? json::parse(source.text, 1).value_or(source.text) : source.text;
  }
  value whole = source.is_map() ? value{value::object{}} : value{value::array{}};
  for (const auto& child : source.children) {
    source.is_map() ? whole.set(child.key, to_value(child)) : whole.push_back(to_value(child));
  }
  return whole;
}

}  // namespace eddy::fields
