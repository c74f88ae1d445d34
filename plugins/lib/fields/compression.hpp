#pragma once

#include "core/config/spec.hpp"
#include "formats/compression.hpp"

namespace eddy::fields {

/// Declares the required `algorithm` field, which names a compression format.
template <class T>
void declare_algorithm(config::spec<T>& spec, formats::compression T::* member) {
  using enum formats::compression;
  spec.field("algorithm", member, "The compression algorithm.")
      .options({{"gzip", gzip},
                {"pgzip", gzip},
                {"zlib", zlib},
                {"flate", flate},
                {"snappy", snappy},
                {"lz4", lz4},
                {"zstd", zstd},
                {"bzip2", bzip2}})
      .required();
}

/// The metadata key in which `compress` saves the Content-Type, so that `decompress` knows the
/// charset.
inline constexpr const char* compressed_type_key = "compressed_content_type";

}  // namespace eddy::fields
