// The half of `response_contract` that runs while the config is read.

#include <array>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "plugins/lib/fields/headers.hpp"
#include "plugins/lib/responses/contract.hpp"
#include "plugins/lib/responses/producers.hpp"
#include "plugins/lib/responses/status_code.hpp"

namespace eddy::responses {
namespace {

// These names are in the order of their enums. The first is the default.
constexpr std::array<std::string_view, 6> type_names{"status_json", "json", "xml",
                                                     "text",        "file", "none"};
constexpr std::array<std::string_view, 6> source_names{"job_status",      "template",
                                                       "upstream_stream", "upstream_artifact",
                                                       "last_artifact",   "node_output"};

template <class Enum>
bool read_or_fall_back(const config::node& source, Enum& out, config::context& ctx,
                       std::string_view what, std::span<const std::string_view> names) {
  std::string written;
  if (!config::read(source, written, ctx)) return false;
  const auto found = std::ranges::find(names, ascii_lower(trim(written)));
  if (found != names.end()) {
    out = static_cast<Enum>(found - names.begin());
  } else if (!trim(written).empty()) {
    ctx.warning(source, fmt::format("unsupported response {} \"{}\" falls back to {}; {}", what,
                                    written, names.front(), config::suggest(written, names)));
  }
  return true;
}

std::optional<std::int64_t> constant_status(const response_contract& contract) {
  const auto text = contract.status ? contract.status->constant() : std::nullopt;
  return text ? parse_status_code(*text) : lowest_status;
}

plugin::processor_traits traits_of(const plugin::graph_node* node) {
  const auto* step = node->as<plugin::processor>();
  return step != nullptr ? step->traits() : plugin::processor_traits{};
}

}  // namespace

void response_contract::describe(config::spec<response_contract>& spec) {
  using self = response_contract;
  spec.field("type", &self::type,
             "The body's format: `status_json`, `json`, `xml`, `text`, `file` or `none`.");
  spec.field("status", &self::status, "The status, from 200 to 599. Unset, it is 200.");
  spec.field("source", &self::source,
             "What the body is made of: `job_status`, `template`, `upstream_stream`, "
             "`upstream_artifact`, `last_artifact` or `node_output`.");
  spec.field("content_type", &self::content_type,
             "The Content-Type. Unset, it is the source's, or the default for `type`.");
  spec.field("template", &self::pattern,
             "The body for `source: template`. In JSON, XML and HTML, each value is escaped for "
             "its context.");
  spec.field("producer", &self::producer,
             "The label of an earlier component to read from. Unset, it is the nearest.");
  spec.field("filename", &self::filename,
             "Picks the artifact with this name. Unset, it is the latest.");
  spec.field("attachment_filename", &self::attachment_filename,
             "The name that a file is downloaded as. Unset, it is the artifact's.");
  spec.field("headers", &self::headers,
             "Response headers. Each replaces any of the same name that eddy would send.");

  spec.require("status", "expected a status from 200 to 599; a lower one cannot end an exchange",
               [](const self& c) { return constant_status(c) >= lowest_status; });
  spec.warn("status", "a status over 599 is clamped to 599",
            [](const self& c) { return constant_status(c) <= highest_status; });
  spec.check("headers", [](const self& c) { return fields::check_header_names(c.headers); });
  spec.check("template", [](const self& c) { return c.pattern.problem(c.template_syntax()); });
  spec.warn("template", "it is used only with source: template, and type: json, xml or text",
            [](const self& c) {
              return c.pattern.empty() || c.converts(response_source::body_template);
            });
}

syntax response_contract::template_syntax() const {
  if (type == response_type::json) return syntax::json;
  auto sent_as = ascii_lower(content_type);
  for (const auto& [name, text] : headers) {
    if (same_header(name, "Content-Type")) sent_as = ascii_lower(text.constant().value_or(""));
  }
  const auto mentions = [&](const char* word) { return sent_as.find(word) != std::string::npos; };
  if (mentions("html") || mentions("svg")) return syntax::html;
  if (type == response_type::xml || mentions("xml")) return syntax::markup;
  return mentions("json") ? syntax::json : syntax::plain;
}

bool response_contract::returns_artifact() const {
  return type == response_type::file || converts(response_source::upstream_artifact) ||
         converts(response_source::last_artifact);
}

plugin::body_use response_contract::needs() const {
  return plugin::reading_if((converts(response_source::upstream_stream) && producer.empty()) ||
                            (converts(response_source::body_template) && pattern.reads_body()) ||
                            (status && status->reads_body()) || filename.reads_body() ||
                            attachment_filename.reads_body() || fields::reads_body(headers));
}

void response_contract::lint(const plugin::graph_node& here, plugin::lint_context& found) const {
  const plugin::graph_node* chosen = nullptr;
  if (!producer.empty()) {
    const auto named = find_producer(here, producer);
    if (!named) return found.error(here, "producer: " + named.error().summary);
    chosen = *named;
  }
  lint_outputs(here, chosen, found);
  if (returns_artifact()) lint_artifacts(here, chosen, found);
  graph_->after_split |=
      std::ranges::any_of(here.upstream(), [](const auto* node) { return traits_of(node).splits; });
}

void response_contract::lint_outputs(const plugin::graph_node& here,
                                     const plugin::graph_node* chosen,
                                     plugin::lint_context& found) const {
  std::vector<const plugin::graph_node*> wanted;
  if (chosen == nullptr) {
    if (converts(response_source::node_output)) wanted = producers_for(here);
  } else if (converts(response_source::node_output) || converts(response_source::upstream_stream) ||
             (converts(response_source::upstream_artifact) && !traits_of(chosen).publishes)) {
    if (has_keepable_output(*chosen)) {
      wanted.push_back(chosen);
    } else if (!converts_messages() || !reaches_unchanged(*chosen, here)) {
      found.error(here, "producer: " + not_keepable(*chosen));
    }
  }
  for (const auto* node : wanted) {
    if (!has_keepable_output(*node)) continue;
    graph_->outputs.insert(node->id->label);
    found.kept_outputs.insert(node->id->label);
  }
}

void response_contract::lint_artifacts(const plugin::graph_node& here,
                                       const plugin::graph_node* chosen,
                                       plugin::lint_context& found) const {
  const bool any_in_run = source == response_source::last_artifact ||
                          (source == response_source::job_status && chosen == nullptr);
  auto candidates = producers_for(here);
  if (any_in_run) {
    // An earlier branch is not upstream of this node, but is still part of the run.
    const auto upstream = here.upstream();
    for (const auto* node : std::span{found.nodes}.first(here.rank)) {
      if (!std::ranges::binary_search(upstream, node->rank, {}, &plugin::graph_node::rank)) {
        candidates.push_back(node);
      }
    }
  } else if (chosen != nullptr) {
    std::erase_if(candidates, [&](auto* node) { return !is_within(*node, *chosen); });
  }
  std::erase_if(candidates, [](const auto* node) { return !traits_of(node).publishes; });
  for (const auto* node : candidates) graph_->publishers.insert(node->id->name());
  if (!candidates.empty()) return;

  const auto cause = chosen != nullptr && !any_in_run
                         ? fmt::format("\"{}\" publishes none", producer)
                         : "nothing publishes one; add a file_put before this, with no journal "
                           "in between";
  if (type == response_type::file) {
    found.error(here, "file mode requires a published upstream or last artifact, and " + cause);
  } else if (any_in_run) {
    found.warning(here, "no last artifact will be available, since " + cause);
  }
}

}  // namespace eddy::responses

namespace eddy::config {

bool codec<responses::response_type>::read(const node& source, responses::response_type& out,
                                           context& ctx) {
  return responses::read_or_fall_back(source, out, ctx, "type", responses::type_names);
}

std::string codec<responses::response_type>::print(responses::response_type value,
                                                   const constraints& /*rules*/) {
  return std::string{responses::type_names.at(static_cast<std::size_t>(value))};
}

bool codec<responses::response_source>::read(const node& source, responses::response_source& out,
                                             context& ctx) {
  return responses::read_or_fall_back(source, out, ctx, "source", responses::source_names);
}

std::string codec<responses::response_source>::print(responses::response_source value,
                                                     const constraints& /*rules*/) {
  return std::string{responses::source_names.at(static_cast<std::size_t>(value))};
}

}  // namespace eddy::config
