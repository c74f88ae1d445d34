#pragma once

#include <optional>

#include "bloblang/interpolation.hpp"
#include "core/config/codec.hpp"
#include "net/http/url.hpp"

namespace eddy::http {

/// An interpolated URL in which each value is escaped for its place.
///
/// In a query it stays one value. In a path it may hold `/`, but no `..` and no query. In the host
/// it cannot lead to a server that the pattern does not describe. An expression that starts the URL
/// supplies the scheme and the host, and is taken as it is.
class url_template {
 public:
  url_template() = default;
  static result<url_template> make(bloblang::interpolation pattern);

  result<net::url> expand(const batch& messages, std::size_t index) const;

  /// The whole URL, if nothing in it is interpolated.
  const std::optional<net::url>& constant() const { return constant_; }
  /// The server, if no value can change it.
  const std::optional<net::origin>& fixed_origin() const { return fixed_origin_; }
  bool reads_body() const { return pattern_.reads_body(); }
  void omit_nulls() { pattern_.omit_nulls(); }

 private:
  bloblang::interpolation pattern_;
  std::optional<net::url> constant_;
  std::optional<net::origin> fixed_origin_;
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::url_template> {
  static value_type type();
  static bool read(const node& source, http::url_template& out, context& ctx);
};
