#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "app/admin/admin_error.hpp"
#include "core/async/future.hpp"
#include "core/http/path_pattern.hpp"
#include "core/value/value.hpp"

namespace eddy::app {

/// An authenticated request to the admin API. The methods throw a 400 for malformed input.
struct admin_call {
  const http_request& request;
  const std::string& body;
  named_values path_params;

  /// Returns what `{name}` matched in the route's path.
  const std::string& param(std::string_view name) const;
  /// Returns a query parameter, which is empty if it is missing.
  std::string query(std::string_view name) const { return request.query(name).value_or(""); }
  /// Returns the query parameter `limit`, which may be from 1 to `most`.
  std::size_t limit(std::size_t usual, std::size_t most) const;
  /// Parses the body, which must be a JSON object. It may be large, so do so on an `admin_worker`.
  value json() const;
};

/// Returns a member of a call's JSON, which is empty if it is missing or null. Throws a 400 if it
/// is no string.
std::string text_member(const value& object, std::string_view key);
/// As `text_member`, for an object of strings.
named_values text_map_member(const value& object, std::string_view key);

/// Returns null for an empty text.
inline value text_or_null(std::string_view text) { return text.empty() ? value{} : value{text}; }

/// Returns the JSON of the reply, or throws an `admin_error`. A reply that has a `detail` is a
/// failure with more to say, and gets status 422.
///
/// It runs on the control shard, so it must leave long work to an `admin_worker`. The call outlives
/// the future.
using admin_handler = std::function<future<value>(const admin_call&)>;

/// The admin API's table of routes.
class admin_router {
 public:
  /// `path` is a pattern, as in `/v1/pipelines/{name}`.
  void add(std::string method, std::string path, admin_handler handler);

  /// Runs the request's handler. Throws a 404 if there is none.
  future<value> dispatch(const http_request& request, const std::string& body) const;

 private:
  struct route {
    std::string method;
    path_pattern path;
    admin_handler handler;
  };

  std::vector<route> routes_;
};

}  // namespace eddy::app
