#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  eddy::fuzz::try_input({data, size});
  return 0;
}
