#pragma once

#include <memory>
#include <optional>

#include "bloblang/interpolation.hpp"
#include "core/config/codec.hpp"
#include "net/http/url.hpp"

namespace eddy::http {

/// An interpolated URL that escapes each value for its position.
///
/// A value in the query stays one query value. A value in the path may contain `/`, but cannot add
/// a `..` segment or a query. A value in the host cannot select a server that the pattern does not
/// describe. An expression at the start of the URL supplies the scheme and host, and is not
/// escaped.
class url_template {
 public:
  url_template() = default;
  static result<url_template> make(bloblang::interpolation pattern);

  result<net::url> expand(const batch& messages, std::size_t index) const;

  /// The whole URL, if nothing in it is interpolated.
  const std::optional<net::url>& constant() const { return known_->constant; }
  /// The server, if no value can change it.
  const std::optional<net::origin>& fixed_origin() const { return known_->fixed_origin; }
  bool reads_body() const { return pattern_.reads_body(); }
  void omit_nulls() { pattern_.omit_nulls(); }

 private:
  /// What the pattern's leading text settles. Templates that start alike share it, as those of many
  /// routes do.
  struct known_parts {
    std::optional<net::origin> fixed_origin;
    std::optional<net::url> constant;
  };

  static std::shared_ptr<const known_parts> nothing_known();

  bloblang::interpolation pattern_;
  std::shared_ptr<const known_parts> known_ = nothing_known();
};

/// An interpolated path, with an optional query. Values are escaped as in a `url_template`.
struct path_template {
  url_template below_host;

  result<std::string> expand(const batch& messages, std::size_t index) const;
  bool reads_body() const { return below_host.reads_body(); }
};

}  // namespace eddy::http

template <>
struct eddy::config::codec<eddy::http::path_template> {
  static value_type type();
  static bool read(const node& source, http::path_template& out, context& ctx);
};

template <>
struct eddy::config::codec<eddy::http::url_template> {
  static value_type type();
  static bool read(const node& source, http::url_template& out, context& ctx);
};
