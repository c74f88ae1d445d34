eddy_layer(bloblang USES eddy_core eddy_formats
           PRIVATE Boost::headers Boost::url PkgConfig::re2 OpenSSL::Crypto xxhash cctz argon2 crypt)
eddy_register(eddy_bloblang HEADER bloblang/library.hpp NAMESPACE eddy::bloblang
              FUNCTION add_all_topics ARGUMENT library FOLDERS bloblang/library)
