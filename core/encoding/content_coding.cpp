#include "core/encoding/content_coding.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <vector>

#include <fmt/core.h>

#include "core/base/text.hpp"

namespace eddy::content_coding {
namespace {

struct coding {
  std::string_view name;
  compression algorithm;
};

constexpr std::array<coding, 13> codings{{{"gzip", compression::gzip},
                                          {"x-gzip", compression::gzip},
                                          {"pgzip", compression::gzip},
                                          {"deflate", compression::flate},
                                          {"flate", compression::flate},
                                          {"zlib", compression::zlib},
                                          {"br", compression::brotli},
                                          {"zstd", compression::zstd},
                                          {"snappy", compression::snappy},
                                          {"x-snappy-framed", compression::snappy},
                                          {"lz4", compression::lz4},
                                          {"bzip2", compression::bzip2},
                                          {"x-bzip2", compression::bzip2}}};

result<void> decode_layers(std::span<const compression> algorithms, std::string_view bytes,
                           std::size_t max_intermediate_bytes, const decompression_sink& sink) {
  if (algorithms.empty()) return sink.append(bytes);
  const auto outermost = detect_format(algorithms.back(), bytes);
  if (algorithms.size() == 1) return decompress(outermost, bytes, sink);

  std::string inner;
  const auto admit = [&](std::size_t size) -> result<void> {
    if (size <= max_intermediate_bytes) return {};
    return fail(fault::too_large,
                fmt::format("the body is larger than limits.max_body_bytes ({} bytes)",
                            max_intermediate_bytes));
  };
  const auto append = [&](std::string_view piece) {
    return admit(inner.size() + piece.size()).map([&] { inner += piece; });
  };
  auto outer = decompress(outermost, bytes, {admit, append});
  auto rest =
      decode_layers(algorithms.first(algorithms.size() - 1), inner, max_intermediate_bytes, sink);
  return outer ? std::move(rest) : std::move(outer);
}

}  // namespace

std::optional<std::vector<compression>> algorithms_of(std::string_view header) {
  std::vector<compression> algorithms;
  for (const auto name : split_list(header, ',')) {
    if (equal_ignoring_case(name, "identity")) continue;
    const auto* known = std::ranges::find_if(
        codings, [name](const coding& one) { return equal_ignoring_case(one.name, name); });
    if (known == codings.end()) return std::nullopt;
    algorithms.push_back(known->algorithm);
  }
  return algorithms;
}

compression detect_format(compression named, std::string_view bytes) {
  if ((named != compression::gzip && named != compression::flate) || bytes.size() < 2) return named;
  const auto head =
      (unsigned{static_cast<unsigned char>(bytes[0])} << 8U) | static_cast<unsigned char>(bytes[1]);
  if (head == 0x1f8b) return compression::gzip;
  return (head & 0x8f00U) == 0x0800 && head % 31 == 0 ? compression::zlib : named;
}

bool is_identity(std::string_view header) {
  if (header.empty()) return true;
  const auto algorithms = algorithms_of(header);
  return algorithms && algorithms->empty();
}

bool is_known(std::string_view header) { return algorithms_of(header).has_value(); }

bool includes(std::string_view header, compression algorithm) {
  const auto algorithms = algorithms_of(header);
  return algorithms && std::ranges::any_of(*algorithms, [algorithm](compression named) {
           return named == algorithm ||
                  (named == compression::flate && algorithm == compression::zlib);
         });
}

result<void> decode(std::string_view header, std::string_view bytes,
                    std::size_t max_intermediate_bytes, const decompression_sink& sink) {
  const auto algorithms = algorithms_of(header);
  if (!algorithms) {
    return fail(fault::invalid,
                "the body's Content-Encoding is none of gzip, deflate, br, zstd, snappy, lz4 and "
                "bzip2");
  }
  if (algorithms->size() > max_layers) {
    return fail(fault::invalid,
                fmt::format("the body's Content-Encoding lists over {} codings", max_layers));
  }
  return decode_layers(*algorithms, bytes, max_intermediate_bytes, sink);
}

}  // namespace eddy::content_coding
