// Preloaded into a program, it counts each `operator new` in the file that ALLOCATIONS_FILE names.

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <fcntl.h>
#include <sys/mman.h>

namespace {

std::uint64_t& shared_count() {
  static auto* const count = [] {
    const int file = ::open(std::getenv("ALLOCATIONS_FILE"), O_RDWR | O_CLOEXEC);
    void* mapped = ::mmap(nullptr, sizeof(std::uint64_t), PROT_WRITE, MAP_SHARED, file, 0);
    if (mapped == MAP_FAILED) std::abort();
    return static_cast<std::uint64_t*>(mapped);
  }();
  return *count;
}

}  // namespace

// The program's own `operator delete` frees what its `malloc` gave.
void* operator new(std::size_t size) {
  ++std::atomic_ref{shared_count()};
  if (void* block = std::malloc(size)) return block;
  throw std::bad_alloc{};
}

void* operator new[](std::size_t size) { return operator new(size); }
