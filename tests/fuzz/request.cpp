// The input is what a caller sends.
#include "core/message/metadata.hpp"
#include "http.hpp"
#include "net/http/url.hpp"

void eddy::fuzz::try_input(std::string_view input) {
  const auto parsed = parse_http(net::http_parser::subject::request, input);
  if (!parsed) return;
  const auto& head = parsed->head;
  require(!head.headers.find("Content-Length") || !head.headers.find("Transfer-Encoding"),
          "a request is framed in one way");

  const auto origin = std::make_shared<exchange>();
  auto& request = origin->request.emplace(http_request{.method = head.method,
                                                       .target = head.target,
                                                       .headers = head.headers,
                                                       .http_1_0 = head.http_1_0});
  if (!net::normalise_target(request)) return;
  require(is_token(request.method) &&
              std::ranges::all_of(request.target, [](unsigned char c) { return c > ' '; }),
          "the request line can be sent on");
  require(request.path.find("/../") == std::string::npos && !request.path.ends_with("/.."),
          "a path does not climb");
  const metadata keys{origin};
  require(std::ranges::is_sorted(keys.entries(), {}, &meta_entry::key), "metadata is sorted");
}
