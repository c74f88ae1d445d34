find_package(ICU REQUIRED COMPONENTS i18n uc)
eddy_layer(bloblang USES eddy_core eddy_formats
           PRIVATE Boost::headers PkgConfig::re2 OpenSSL::Crypto ICU::i18n ICU::uc
                   xxhash cctz deflate argon2 crypt)
eddy_register(eddy_bloblang HEADER bloblang/library.hpp NAMESPACE eddy::bloblang
              FUNCTION add_all_topics ARGUMENT library FOLDERS bloblang/library)
