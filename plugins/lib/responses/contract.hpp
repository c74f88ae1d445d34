#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "core/config/spec.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/host.hpp"
#include "plugins/lib/fields/interpolated.hpp"
#include "plugins/lib/responses/body_template.hpp"

namespace eddy {
struct artifact;
}  // namespace eddy

namespace eddy::plugin {
struct graph_node;
class lint_context;
}  // namespace eddy::plugin

namespace eddy::responses {

enum class response_type : std::uint8_t { status_json, json, xml, text, file, none };

enum class response_source : std::uint8_t {
  job_status,
  body_template,
  upstream_stream,
  upstream_artifact,
  last_artifact,
  node_output,
};

/// The response that the config describes for a caller, and the code that builds it. It backs
/// `http_response` and `respond_to_webhook`.
struct response_contract {
  response_type type = response_type::status_json;
  std::optional<bloblang::interpolation> status;
  response_source source = response_source::job_status;
  std::string content_type;
  body_template pattern;
  std::string producer;
  bloblang::interpolation filename;
  bloblang::interpolation attachment_filename;
  fields::interpolated_map headers;

  static void describe(config::spec<response_contract>& spec);

  plugin::body_use needs() const;

  /// Checks the contract against the graph, and finds the producers that `build` reads from. The
  /// component must call this from its own `lint`.
  void lint(const plugin::graph_node& here, plugin::lint_context& found) const;

  /// Builds the response: a status, headers and one message. Call it only for an exchange that
  /// `wants_response`.
  future<result<response>> build(const delivery& job, const plugin::host& here) const;

  /// Whether the body may be an artifact.
  bool returns_artifact() const;
  /// Whether the body may be an artifact other than a producer's latest.
  bool picks_artifact_by_name() const { return returns_artifact() && filename.constant() != ""; }

 private:
  using body = std::shared_ptr<const payload>;

  /// What `lint` learned about the surrounding graph. It does not change afterwards.
  struct graph_info {
    /// The labels of the inputs and processors whose output the response may contain.
    std::set<std::string> outputs;
    /// The names of the processors whose artifacts the response may contain.
    std::set<std::string> publishers;
    /// Whether one request may arrive as several batches.
    bool after_split = false;
  };

  bool has_source() const {
    return type != response_type::status_json && type != response_type::none;
  }
  /// Whether the body is converted from the source `wanted`. A file is never converted.
  bool converts(response_source wanted) const {
    return has_source() && type != response_type::file && source == wanted;
  }
  bool converts_messages() const {
    return converts(response_source::upstream_stream) ||
           converts(response_source::upstream_artifact);
  }
  syntax template_syntax() const;

  void lint_outputs(const plugin::graph_node& here, const plugin::graph_node* chosen,
                    plugin::lint_context& found) const;
  void lint_artifacts(const plugin::graph_node& here, const plugin::graph_node* chosen,
                      plugin::lint_context& found) const;

  result<unsigned> status_for(const batch& messages) const;
  result<std::optional<artifact>> select_artifact(const delivery& job) const;
  future<result<body>> body_from(const artifact& file, const delivery& job,
                                 const plugin::host& here) const;
  result<body> body_without_artifact(const delivery& job, const plugin::host& here) const;

  std::shared_ptr<graph_info> graph_ = std::make_shared<graph_info>();
};

}  // namespace eddy::responses

namespace eddy::config {

// An unknown type or source causes a warning, and leaves the default in place.

template <>
struct codec<responses::response_type> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, responses::response_type& out, context& ctx);
  static std::string print(responses::response_type value, const constraints& rules);
};

template <>
struct codec<responses::response_source> {
  static value_type type() { return codec<std::string>::type(); }
  static bool read(const node& source, responses::response_source& out, context& ctx);
  static std::string print(responses::response_source value, const constraints& rules);
};

}  // namespace eddy::config
