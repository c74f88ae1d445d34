#pragma once

#include "core/config/spec.hpp"
#include "formats/compression.hpp"

namespace eddy::fields {

template <class T>
void declare_algorithm(config::spec<T>& spec, formats::compression T::* member) {
  using enum formats::compression;
  spec.field("algorithm", member, "The compression.")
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

}  // namespace eddy::fields
