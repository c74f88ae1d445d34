#include "plugins/lib/http_client/location_rewrite.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::http {
namespace {

bool is_location(std::string_view name) {
  return equal_ignoring_case(name, "Location") || equal_ignoring_case(name, "Content-Location");
}

std::string_view without_final_slash(std::string_view path) {
  return path.substr(0, path.find_last_not_of('/') + 1);
}

/// Maps an upstream URL back to a public one, by undoing what forwarding did to one request's URL.
class location_rewriter {
 public:
  location_rewriter(const client_settings& settings, const http_request& caller,
                    const outgoing_request& sent)
      : servers_{settings.server_origins()}, headers_{sent.request->headers} {
    if (const auto& own = sent.server ? sent.server : settings.url.fixed_origin()) {
      servers_.push_back(*own);
    }
    // Nothing shows how to undo a rewritten path, so only the server is replaced.
    if (settings.path) return;
    const auto path_of = [](std::string_view target) { return target.substr(0, target.find('?')); };
    const auto asked = path_of(caller.target);
    const auto rest = without_prefix(asked, settings.strip_prefix);
    const auto forwarded = path_of(sent.request->target);
    base_ = without_final_slash(forwarded.substr(0, forwarded.size() - rest.size()));
    if (rest != asked) prefix_ = percent_encode(without_final_slash(settings.strip_prefix), "/:@");
  }

  std::string apply(std::string_view location) const {
    const bool has_host = location.starts_with("//") ||
                          location.substr(std::min(location.find_first_of(":/?#"), location.size()))
                              .starts_with("://");
    // A relative path needs no rewriting.
    if (!has_host && !location.starts_with('/')) return std::string{location};
    auto path = location;
    auto scheme_and_host =
        has_host ? take_front(path, path.find_first_of("/?#", path.find("//") + 2)) : "";
    if (has_host) {
      const bool secure = !servers_.empty() && servers_.front().secure;
      const auto* const scheme = !scheme_and_host.starts_with("//") ? ""
                                 : secure                           ? "https:"
                                                                    : "http:";
      const auto named = net::parse_url(concatenate({scheme, scheme_and_host}));
      if (named && is_internal(named->server)) {
        scheme_and_host = {};
      } else if (!named || !equal_ignoring_case(named->server.authority, sent("Host"))) {
        return std::string{location};
      }
    }
    return concatenate({scheme_and_host, public_path(path)});
  }

 private:
  std::string_view sent(std::string_view name) const { return headers_.find(name).value_or(""); }

  bool is_internal(const net::origin& named) const {
    // A server may combine its own address with the caller's scheme.
    const bool callers_scheme = sent("X-Forwarded-Proto") == (named.secure ? "https" : "http");
    return std::ranges::any_of(servers_, [&](const auto& own) {
      return same_origin(own, named) ||
             (callers_scheme && equal_ignoring_case(own.authority, named.authority));
    });
  }

  std::string public_path(std::string_view path) const {
    const bool under_base =
        path.starts_with(base_) &&
        (path.size() == base_.size() || path.substr(base_.size()).find_first_of("/?#") == 0);
    // A server that is told its public prefix writes public paths itself.
    const auto mapped = under_base && sent("X-Forwarded-Prefix").empty()
                            ? concatenate({prefix_, path.substr(base_.size())})
                            : std::string{path};
    // Keep a single leading slash, because a browser reads `//name` as another host.
    return '/' + mapped.substr(std::min(mapped.find_first_not_of("/\\\t"), mapped.size()));
  }

  std::vector<net::origin> servers_;
  const header_block& headers_;
  /// The upstream's base path, and the public prefix that maps to it.
  std::string_view base_;
  std::string prefix_;
};

}  // namespace

void rewrite_locations(header_block& headers, const client_settings& settings,
                       const http_request& caller, const outgoing_request& sent) {
  if (!headers.find("Location") && !headers.find("Content-Location")) return;
  const location_rewriter rewriter{settings, caller, sent};
  header_block rewritten;
  for (const auto& [name, content] : headers) {
    rewritten.add(name, is_location(name) ? rewriter.apply(content) : std::string{content});
  }
  headers = std::move(rewritten);
}

}  // namespace eddy::http
