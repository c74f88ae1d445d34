#pragma once

#include <memory>
#include <vector>

#include "core/config/codec.hpp"
#include "core/plugin/host.hpp"

namespace eddy::plugin {

class input;
class processor;
class output;
class rate_limit;

/// A component as the config describes it.
///
/// A plugin's struct is both its config and its running form. Each actor hosts its own copy of the
/// prototype, so plain members belong to one shard, and what is behind a `shared_ptr` made with the
/// prototype exists once.
template <class Kind>
struct plan {
  identity id;
  std::shared_ptr<const Kind> prototype;
  std::unique_ptr<Kind> (*copy)(const Kind&) = nullptr;
  /// They run after an input, and before an output.
  std::vector<plan<processor>> processors;

  std::unique_ptr<Kind> instantiate() const { return copy(*prototype); }
};

using input_plan = plan<input>;
using processor_plan = plan<processor>;
using output_plan = plan<output>;
using rate_limit_plan = plan<rate_limit>;

}  // namespace eddy::plugin

namespace eddy::config {

/// A map with one component's name as a key, beside `label` and `processors`.
template <class Kind>
struct codec<plugin::plan<Kind>> {
  static value_type type();
  static bool read(const node& source, plugin::plan<Kind>& out, context& ctx);
};

}  // namespace eddy::config
