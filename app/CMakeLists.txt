eddy_layer(app USES eddy_actors eddy_plugins CLI11::CLI11 PRIVATE xxhash ONE_UNIT config run)
target_compile_definitions(eddy_app PUBLIC EDDY_VERSION="${PROJECT_VERSION}")
eddy_register(eddy_app HEADER app/command_line.hpp NAMESPACE eddy::app
              FUNCTION add_all_commands ARGUMENT command_line FOLDERS app/commands)
eddy_embed_console(eddy_app)
