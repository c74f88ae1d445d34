#include "bloblang/syntax.hpp"

#include <fmt/format.h>

#include "bloblang/outcome.hpp"

namespace eddy::bloblang::syntax {
namespace {

/// Returns a path such as `this.items.0`, or nullopt if the query is more than a name and its
/// fields.
std::optional<std::string> spelled_path(const node& query) {
  if (query.shape == form::name) return query.text;
  if (query.shape == form::variable) return "$" + query.text;
  if (query.shape != form::field) return std::nullopt;
  const auto start = spelled_path(query.children.front());
  return start ? std::optional{*start + "." + query.text} : std::nullopt;
}

}  // namespace

std::string describe(const node& query) {
  if (const auto spelled = spelled_path(query)) return fmt::format("field `{}`", *spelled);
  switch (query.shape) {
    case form::literal:
      return fmt::format("{} literal", type_name(query.literal));
    case form::field:
      return fmt::format("field `{}` of {}", query.text, describe(query.children.front()));
    case form::array:
      return "array literal";
    case form::object:
      return "object literal";
    case form::function:
      if (query.text == text_function) return "function content";
      if (query.text != metadata_function) return "function " + query.text;
      return fmt::format("metadata `@{}`",
                         query.children.empty() ? "" : query.children.front().literal.text());
    case form::method:
      return query.text == text_function ? describe(query.children.front())
                                         : "method " + query.text;
    case form::operation:
      return fmt::format("operator `{}`", query.text);
    case form::lambda:
      return describe(query.children.front());
    default:
      return query.shape == form::match ? "match expression" : "if expression";
  }
}

}  // namespace eddy::bloblang::syntax
