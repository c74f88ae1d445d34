#include "plugins/lib/evaluation/arguments.hpp"

#include "plugins/lib/evaluation/evaluate.hpp"

namespace eddy::evaluation {

result<std::optional<std::string>> key_of(const bloblang::interpolation& pattern,
                                          const batch& messages, std::size_t index) {
  std::string key;
  bool is_key = pattern.constant().has_value();
  for (const auto& part : pattern.parts()) {
    const auto text = part.evaluate(messages, index);
    if (!text) return fail(text.error());
    is_key |= !part.literal() && !text->empty() && *text != "null";
    key += *text;
  }
  if (!is_key) return std::nullopt;
  return key;
}

result<value> arguments_of(const bloblang::mapping& args_mapping, const batch& messages,
                           std::size_t index) {
  if (args_mapping.empty()) return value{};
  auto made = args_mapping.query(messages, index);
  if (!made) return fail(with_context("args_mapping", std::move(made.error())));
  if (!made->is_array()) return fail(fault::processing, "args_mapping must give an array");
  return made;
}

}  // namespace eddy::evaluation
