find_package(BZip2 REQUIRED)
find_package(simdjson REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libbrotlidec libbrotlienc libdeflate liblz4 libxxhash libzstd snappy)

eddy_layer(core USES tl::expected fmt::fmt
           PRIVATE Boost::url BZip2::BZip2 OpenSSL::Crypto PkgConfig::codecs PkgConfig::re2
                   PkgConfig::yaml simdjson::simdjson ZLIB::ZLIB
           ONE_UNIT async base encoding http message plugin runtime telemetry value)
