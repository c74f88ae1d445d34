eddy_layer(plugins USES eddy_bloblang eddy_net eddy_store
           PRIVATE OpenSSL::Crypto PkgConfig::hiredis PkgConfig::rdkafka
                   PkgConfig::re2 xxhash)
# libpq is loaded on first use, so only its headers are needed here.
target_include_directories(eddy_plugins SYSTEM PRIVATE ${pq_INCLUDE_DIRS})
eddy_register(eddy_plugins HEADER plugins/builtin.hpp NAMESPACE eddy BY_FOLDER
              FUNCTION add_builtin_plugins ARGUMENT plugin::registry
              FOLDERS plugins/inputs plugins/buffers plugins/processors plugins/outputs
                      plugins/resources)
