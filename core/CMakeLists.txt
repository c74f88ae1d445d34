eddy_layer(core USES tl::expected fmt::fmt
           PRIVATE Boost::url OpenSSL::Crypto PkgConfig::re2 PkgConfig::yaml yaml-cpp ZLIB::ZLIB)
