#include "plugins/lib/database/libpq.hpp"

#include <stdexcept>

#include <dlfcn.h>

namespace eddy::database {

void* libpq_symbol(const char* name) {
  static void* const library = ::dlopen("libpq.so.5", RTLD_NOW | RTLD_LOCAL);
  void* const found = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (found == nullptr) {
    throw std::runtime_error{"PostgreSQL needs libpq 14 or later; install the package libpq5"};
  }
  return found;
}

const libpq_functions& libpq() {
  static const libpq_functions loaded;
  return loaded;
}

}  // namespace eddy::database
