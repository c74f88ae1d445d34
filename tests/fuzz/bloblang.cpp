// The input is a mapping, a NUL and a body. The mapping is tried as an interpolation too.
#include "bloblang/interpolation.hpp"
#include "bloblang/mapping.hpp"
#include "core/value/json.hpp"
#include "fuzz.hpp"

void eddy::fuzz::try_input(std::string_view input) {
  // Tight limits leave the time for more inputs.
  static const pipeline_policy policy{.limits = {.max_body_bytes = 1U << 16U,
                                                 .max_mapping_steps = 20'000,
                                                 .max_value_bytes = 1U << 16U}};
  const auto [source, body] = split_at_nul(input);
  const auto origin = std::make_shared<exchange>();
  origin->policy = &policy;
  const batch given{message{std::string{body}, metadata{origin}}};

  if (const auto text = bloblang::interpolation::compile(source)) {
    const auto filled = text->evaluate(given, 0);
    require(filled || !filled.error().summary.empty(), "a failed interpolation says why");
  }
  const auto mapping = bloblang::mapping::compile(source);
  if (!mapping) return require(mapping.error().offset <= source.size(), "errors are in the source");
  const auto mapped = mapping->apply(given, 0);
  if (!mapped) return require(!mapped.error().summary.empty(), "a failed mapping says why");
  if (!*mapped || (*mapped)->content_type() != "application/json") return;
  const auto again = json::parse((*mapped)->body()->bytes, json::depth_ceiling);
  require(again || again.error().summary.find("depth") != std::string::npos,
          "the JSON that is written can be read");
}
