eddy_layer(plugins USES eddy_bloblang eddy_net eddy_store
           PRIVATE OpenSSL::Crypto PkgConfig::hiredis PkgConfig::pq PkgConfig::rdkafka
                   PkgConfig::re2 xxhash)
eddy_register(eddy_plugins HEADER plugins/builtin.hpp NAMESPACE eddy BY_FOLDER
              FUNCTION add_builtin_plugins ARGUMENT plugin::registry
              FOLDERS plugins/inputs plugins/buffers plugins/processors plugins/outputs
                      plugins/resources)
