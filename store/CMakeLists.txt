find_package(SQLite3 REQUIRED)
find_package(SQLiteCpp REQUIRED)

eddy_layer(store USES eddy_core SQLiteCpp)
