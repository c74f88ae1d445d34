#include "plugins/lib/http_client/public_location.hpp"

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

/// The inverse of what forwarding did to one request's URL.
class reverse_mapping {
 public:
  reverse_mapping(const client_settings& settings, const http_request& caller,
                  const outgoing_request& sent)
      : servers_{settings.upstreams}, headers_{sent.content->headers} {
    if (const auto& own = sent.server ? sent.server : settings.url.fixed_origin()) {
      servers_.push_back(*own);
    }
    const auto path_of = [](std::string_view target) { return target.substr(0, target.find('?')); };
    const auto asked = path_of(caller.target);
    const auto rest = without_prefix(asked, settings.strip_prefix);
    const auto forwarded = path_of(sent.content->target);
    base_ = without_final_slash(forwarded.substr(0, forwarded.size() - rest.size()));
    if (rest != asked) prefix_ = percent_encode(without_final_slash(settings.strip_prefix), "/:@");
  }

  std::string apply(std::string_view location) const {
    const bool has_host = location.starts_with("//") ||
                          location.substr(std::min(location.find_first_of(":/?#"), location.size()))
                              .starts_with("://");
    // A relative path is right wherever it is read.
    if (!has_host && !location.starts_with('/')) return std::string{location};
    auto path = location;
    auto site = has_host ? take_front(path, path.find_first_of("/?#", path.find("//") + 2)) : "";
    if (has_host) {
      const bool secure = !servers_.empty() && servers_.front().secure;
      const auto* const scheme = !site.starts_with("//") ? "" : secure ? "https:" : "http:";
      const auto named = net::parse_url(concatenate({scheme, site}));
      if (named && is_internal(named->server)) {
        site = {};
      } else if (!named || !equal_ignoring_case(named->server.authority, sent("Host"))) {
        return std::string{location};
      }
    }
    return concatenate({site, public_path(path)});
  }

 private:
  std::string_view sent(std::string_view name) const { return headers_.find(name).value_or(""); }

  bool is_internal(const net::origin& named) const {
    // A server may join its own address to the scheme that the caller used.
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
    // After two slashes, a browser would read the path as another host.
    return '/' + mapped.substr(std::min(mapped.find_first_not_of("/\\\t"), mapped.size()));
  }

  std::vector<net::origin> servers_;
  const header_block& headers_;
  /// The upstream's path, and the public one that leads to it.
  std::string_view base_;
  std::string prefix_;
};

}  // namespace

void publish_locations(header_block& answer, const client_settings& settings,
                       const http_request& caller, const outgoing_request& sent) {
  if (!answer.find("Location") && !answer.find("Content-Location")) return;
  const reverse_mapping mapping{settings, caller, sent};
  header_block published;
  for (const auto& [name, content] : answer) {
    published.add(name, is_location(name) ? mapping.apply(content) : std::string{content});
  }
  answer = std::move(published);
}

}  // namespace eddy::http
