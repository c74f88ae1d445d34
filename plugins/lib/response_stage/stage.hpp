#pragma once

#include "bloblang/mapping.hpp"
#include "core/config/spec.hpp"
#include "core/plugin/plan.hpp"
#include "core/plugin/processor_list.hpp"
#include "plugins/lib/fields/interpolated.hpp"

/// The `response` field of a route or an output: changes what the caller gets.
namespace eddy::response_stage {

struct header_edits {
  std::vector<std::string> remove;
  fields::interpolated_map set;
  fields::interpolated_map add;

  static void describe(config::spec<header_edits>& spec);
};

struct settings {
  plugin::processor_list processors;
  bloblang::mapping when;
  header_edits headers;
  bool compress = false;

  static void describe(config::spec<settings>& spec);
};

/// Returns an output that delivers to `inner`, and then changes its response.
plugin::output_plan wrap(plugin::output_plan inner, settings chosen, std::string path);

/// For `registry::add_response_stage`.
bool read_beside_output(const config::node& entry, plugin::output_plan& plan,
                        const config::context& ctx);

}  // namespace eddy::response_stage
