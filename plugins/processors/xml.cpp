#include "core/plugin/registry.hpp"
#include "plugins/lib/evaluation/mapper.hpp"

namespace eddy::processors {
namespace {

struct xml_to_json final : evaluation::mapper {
  std::string operation;
  bool cast = false;

  static void describe(plugin::spec<xml_to_json>& spec) {
    spec.name("xml").summary("Turns each body from XML into JSON, as Bloblang's `parse_xml` does.");
    spec.field("operator", &xml_to_json::operation, "What to do.").required().options({"to_json"});
    spec.field("cast", &xml_to_json::cast,
               "Converts numbers and booleans, instead of keeping them as strings.");
    spec.example({.config = "{operator: to_json, cast: true}",
                  .input = R"(<item id="a"><count>3</count></item>)",
                  .output = R"({"item":{"-id":"a","count":3}})"});
  }

  void post_parse(const plugin::parse_state& /*whole*/) {
    const auto* source = cast ? "content().parse_xml(cast: true)" : "content().parse_xml()";
    program = bloblang::mapping::compile(source).value();
  }
};

}  // namespace

void add_xml(plugin::registry& registry) { registry.add<xml_to_json>(); }

}  // namespace eddy::processors
