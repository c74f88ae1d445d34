#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/value/value.hpp"

/// Converts between Avro's binary encoding and `value`, which is shaped as in Avro's JSON encoding.
/// Avro's C library cannot read that encoding.
namespace eddy::avro {

struct type;

/// How a union's value is written: as `{"string": "a"}`, or as `"a"`.
enum class unions : std::uint8_t { wrapped, raw };

/// Copies share the compiled form, and any number of threads may use it at once. Each failure is
/// `fault::invalid` or `fault::too_large`.
class schema {
 public:
  /// `references` are schemas whose named types `text` uses. Each may use those before it.
  static result<schema> parse(std::string_view text, std::span<const std::string> references = {});

  /// Reads exactly one datum. The work is bounded by a multiple of its size.
  result<value> decode(std::string_view bytes, unions style, std::size_t max_depth) const;

  /// Appends one datum to `out`, which may grow to about `max_bytes`.
  result<void> encode(const value& document, unions style, std::size_t max_bytes,
                      std::string& out) const;

 private:
  explicit schema(std::shared_ptr<const type> root) : root_{std::move(root)} {}

  std::shared_ptr<const type> root_;
};

}  // namespace eddy::avro
