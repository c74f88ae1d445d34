find_package(BZip2 REQUIRED)
find_package(pugixml REQUIRED)
pkg_check_modules(format_libraries REQUIRED IMPORTED_TARGET
                  gumbo icu-uc libarchive liblz4 libzstd snappy)

eddy_layer(formats USES eddy_core
           PRIVATE Boost::url BZip2::BZip2 cctz PkgConfig::format_libraries PkgConfig::protobuf
                   PkgConfig::re2 PkgConfig::yaml pugixml::pugixml ZLIB::ZLIB)
