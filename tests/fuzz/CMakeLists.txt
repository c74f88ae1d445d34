# fuzz_NAME links only in the `fuzz` preset. The others have the targets for clang-tidy.
add_library(fuzz_entry OBJECT EXCLUDE_FROM_ALL entry.cpp)
target_link_libraries(fuzz_entry PUBLIC eddy_app)
target_link_options(fuzz_entry PUBLIC -fsanitize=fuzzer)

foreach(name request response http2 bloblang config multipart csv json redaction avro protobuf
             jwt schema msgpack proxy archive journal)
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL ${name}.cpp)
  target_link_libraries(fuzz_${name} PRIVATE fuzz_entry)
endforeach()
target_link_libraries(fuzz_http2 PRIVATE PkgConfig::nghttp2)
