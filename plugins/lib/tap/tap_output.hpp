#pragma once

#include <optional>
#include <string>

#include "core/plugin/registry.hpp"
#include "plugins/lib/fields/redaction.hpp"
#include "plugins/lib/tap/record.hpp"

namespace eddy::tap {

struct record_redaction : fields::redaction_settings {
  bool credentials = true;

  static void describe(config::spec<record_redaction>& spec);
};

/// The config fields that shape a record.
struct record_options {
  std::optional<std::size_t> max_body;
  record_redaction redact;

  static void describe(config::spec<record_options>& spec);
};

record_settings settings_of(const record_options& options);

struct archive_settings : record_options {
  plugin::output_plan archive;
};

/// Returns the `tap` of a route, which delivers to `main`. It records the response as the caller
/// gets it, if the exchange has a `preview_response`.
plugin::output_plan wrap(plugin::output_plan main, const archive_settings& settings,
                         std::string path);

void add_output(plugin::registry& registry);

}  // namespace eddy::tap
