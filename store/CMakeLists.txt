find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

eddy_layer(store USES eddy_core SQLiteCpp PRIVATE PkgConfig::xxhash)
