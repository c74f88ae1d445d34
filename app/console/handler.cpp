#include "app/console/handler.hpp"

#include <algorithm>
#include <stdexcept>

#include "app/console/files.hpp"
#include "core/encoding/decompression.hpp"
#include "core/http/list_header.hpp"
#include "core/message/payload.hpp"

namespace eddy::app {
namespace {

/// The page may load its own files and call its own origin. Trusted Types make the browser refuse
/// any string as HTML, so captured text cannot become markup. The editor's icons are data URLs.
constexpr std::string_view console_policy =
    "default-src 'none'; script-src 'self'; style-src 'self'; font-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

struct console_bodies {
  std::shared_ptr<const payload> gzipped;
  std::shared_ptr<const payload> plain;
};

console_bodies make_bodies(const console_file& file) {
  auto gzipped = std::make_shared<payload>();
  gzipped->bytes = file.gzipped;
  auto plain = std::make_shared<payload>();
  const decompression_sink sink{.reserve = [](std::size_t) { return result<void>{}; },
                                .append =
                                    [&](std::string_view bytes) {
                                      plain->bytes += bytes;
                                      return result<void>{};
                                    }};
  if (!decompress(compression::gzip, file.gzipped, sink)) {
    throw std::logic_error{"a file of the console is not valid gzip"};
  }
  return {std::move(gzipped), std::move(plain)};
}

/// Anyone can ask for these files, so all responses share bodies that are made on first use.
const console_bodies& bodies_of(std::size_t index) {
  static const auto all = [] {
    std::vector<console_bodies> made;
    std::ranges::transform(console_files(), std::back_inserter(made), make_bodies);
    return made;
  }();
  return all[index];
}

}  // namespace

std::optional<http_response> console_response(const http_request& request) {
  if (request.method != "GET" && request.method != "HEAD") return std::nullopt;
  const auto files = console_files();
  const auto file = std::ranges::find(files, request.path, &console_file::path);
  if (file == files.end()) return std::nullopt;

  const auto& bodies = bodies_of(static_cast<std::size_t>(file - files.begin()));
  const bool gzip = std::ranges::count(list_items(request.headers, "Accept-Encoding"), "gzip") > 0;
  http_response response{.body = gzip ? bodies.gzipped : bodies.plain};
  auto& headers = response.headers;
  headers.add_trusted("Content-Type", file->content_type);
  if (gzip) headers.add_trusted("Content-Encoding", "gzip");
  headers.add_trusted("Vary", "Accept-Encoding");
  // An asset's name has the hash of its contents.
  headers.add_trusted("Cache-Control", file->path.starts_with("/assets/")
                                           ? "max-age=31536000, immutable"
                                           : "no-cache");
  headers.add_trusted("Content-Security-Policy", console_policy);
  headers.add_trusted("X-Frame-Options", "DENY");
  headers.add_trusted("X-Content-Type-Options", "nosniff");
  headers.add_trusted("Referrer-Policy", "no-referrer");
  headers.add_trusted("Cross-Origin-Resource-Policy", "same-origin");
  return response;
}

}  // namespace eddy::app
