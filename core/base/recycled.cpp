#include "core/base/recycled.hpp"

#include <array>
#include <new>

namespace eddy {
namespace {

constexpr std::size_t size_step = 64;
constexpr std::size_t size_classes = 32;
#ifdef EDDY_ASAN
// Reuse would hide a use after free.
constexpr std::size_t max_free_blocks = 0;
#else
constexpr std::size_t max_free_blocks = 128;
#endif

struct free_list {
  std::size_t count = 0;
  /// An array rather than a list linked through the blocks, so that taking a block does not touch
  /// its memory and risk a cache miss.
  std::array<void*, max_free_blocks> blocks{};
};

// The type has no destructor, so access needs no guard. Threads last as long as the process, so
// nothing leaks.
thread_local std::array<free_list, size_classes> free_lists;

}  // namespace

void* recycled::operator new(std::size_t size) {
  const auto size_class = (size - 1) / size_step;
  if (size_class >= size_classes) return ::operator new(size);
  auto& list = free_lists[size_class];
  if (list.count == 0) return ::operator new((size_class + 1) * size_step);
  return list.blocks[--list.count];
}

void recycled::operator delete(void* block, std::size_t size) noexcept {
  const auto size_class = (size - 1) / size_step;
  if (size_class >= size_classes || free_lists[size_class].count == max_free_blocks) {
    return ::operator delete(block);
  }
  auto& list = free_lists[size_class];
  list.blocks[list.count++] = block;
}

}  // namespace eddy
