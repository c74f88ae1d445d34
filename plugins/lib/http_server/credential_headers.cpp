#include "plugins/lib/http_server/credential_headers.hpp"

#include "core/base/text.hpp"

namespace eddy::guards {

result<std::string_view> single_value(const header_block& headers, std::string_view name) {
  std::optional<std::string_view> found;
  for (const auto& field : headers) {
    if (!equal_ignoring_case(field.name, name)) continue;
    if (found) return fail(fault::invalid, "the " + std::string{name} + " header is repeated");
    found = field.value;
  }
  if (!found) return fail(fault::invalid, "the " + std::string{name} + " header is missing");
  return *found;
}

std::optional<std::string_view> after_scheme(std::string_view text, std::string_view scheme) {
  const auto space = text.find(' ');
  if (space == std::string_view::npos || !equal_ignoring_case(text.substr(0, space), scheme)) {
    return std::nullopt;
  }
  return trim(text.substr(space));
}

result<std::string_view> credentials_of(const header_block& headers, std::string_view scheme) {
  auto field = single_value(headers, authorization);
  if (!field) return field;
  if (const auto credentials = after_scheme(*field, scheme)) return *credentials;
  return fail(fault::invalid, "the Authorization header must start with " + std::string{scheme});
}

}  // namespace eddy::guards
