#include <string>

#include <benchmark/benchmark.h>

#include "net/http1/http_parser.hpp"

namespace eddy::net {
namespace {

void http_parse_request(benchmark::State& state) {
  const auto wire =
      "POST /orders?page=2 HTTP/1.1\r\nHost: 127.0.0.1:8080\r\nUser-Agent: curl/7.88.1\r\n"
      "Accept: */*\r\nContent-Type: application/json\r\nContent-Length: 1024\r\n\r\n" +
      std::string(1024, 'x');
  for ([[maybe_unused]] auto round : state) {
    http_parser parser{http_parser::subject::request, 32768};
    std::string_view input = wire;
    parser.read_head(input).value();
    benchmark::DoNotOptimize(parser.read_body(input).value());
  }
  state.SetBytesProcessed(state.iterations() * std::ssize(wire));
}
BENCHMARK(http_parse_request);

}  // namespace
}  // namespace eddy::net
