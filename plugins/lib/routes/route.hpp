#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/config/spec.hpp"
#include "plugins/lib/http_server/guarded_route.hpp"
#include "plugins/lib/response_stage/stage.hpp"
#include "plugins/lib/routes/archive.hpp"

/// The top-level `routes`. Each becomes an HTTP input that has an output of its own.
namespace eddy::routes {

/// A field that takes one string, or a list of them.
struct one_or_more {
  std::vector<std::string> items;
};

/// The fields of a route, as they are written.
struct route_settings : guards::guard_settings {
  std::string name;
  one_or_more listeners;
  one_or_more host;
  path_pattern path{"/"};
  std::vector<std::string> methods{"*"};
  named_values headers;
  duration timeout = std::chrono::seconds{60};
  std::vector<plugin::processor_plan> processors;
  config::node proxy;
  config::node redirect;
  std::optional<plugin::output_plan> output;
  std::optional<response_stage::settings> response;
  std::optional<route_archive> archive;

  static void describe(config::spec<route_settings>& spec);
};

/// The top-level `routes` field.
struct route_list {
  /// An input whose children are the routes. Nothing if the config has no `routes`.
  std::optional<plugin::input_plan> all;
};

/// The top-level `route_defaults` field. Each route reads it for itself.
struct route_defaults {};

}  // namespace eddy::routes

template <>
struct eddy::config::codec<eddy::routes::one_or_more> {
  static value_type type() { return {.name = "string, or list of string"}; }
  static bool read(const node& source, routes::one_or_more& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::routes::route_list> {
  static value_type type() { return codec<std::vector<routes::route_settings>>::type(); }
  static bool read(const node& source, routes::route_list& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::routes::route_defaults> {
  static value_type type() { return {.name = "fields of a route"}; }
  static bool read(const node& source, routes::route_defaults& out, context& ctx);
};
