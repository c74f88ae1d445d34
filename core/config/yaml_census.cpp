#include "core/config/yaml_census.hpp"

#include <algorithm>
#include <memory>
#include <new>

#include <fmt/core.h>
#include <yaml.h>

#include "core/config/tree_builder.hpp"
#include "core/config/yaml.hpp"

namespace eddy::config {

void refuse_excess(std::string_view yaml, const source_text& source) {
  // Anything shorter is cheap to refuse the usual way.
  if (yaml.size() <= max_nodes) return;
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc{};
  const std::unique_ptr<yaml_parser_t, decltype(&yaml_parser_delete)> cleanup{&parser,
                                                                              yaml_parser_delete};
  yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(yaml.data()),
                               yaml.size());
  // A value comes with at most a key, an anchor, a tag and their punctuation.
  constexpr std::size_t max_tokens = 10 * max_nodes;
  std::size_t tokens = 0;
  std::size_t depth = 0;
  std::size_t items = 0;
  for (yaml_token_t token; yaml_parser_scan(&parser, &token) != 0;) {
    const auto type = token.type;
    const auto offset = std::min(token.start_mark.index, source.text().size());
    yaml_token_delete(&token);
    if (type == YAML_STREAM_END_TOKEN) return;
    if (type == YAML_FLOW_SEQUENCE_START_TOKEN || type == YAML_FLOW_MAPPING_START_TOKEN) ++depth;
    if (type == YAML_FLOW_SEQUENCE_END_TOKEN || type == YAML_FLOW_MAPPING_END_TOKEN) {
      depth -= std::min<std::size_t>(depth, 1);
    }
    if (type == YAML_FLOW_ENTRY_TOKEN) ++items;
    if (depth > max_depth + 1) {
      throw malformed_yaml{source.position_of(offset),
                           fmt::format("the config nests more than {} levels deep", max_depth)};
    }
    if (items > max_nodes || ++tokens > max_tokens) {
      throw malformed_yaml{source.position_of(offset),
                           fmt::format("the config has more than {} values", max_nodes)};
    }
  }
}

}  // namespace eddy::config
