#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace eddy {

/// A base for short-lived objects, such as coroutine frames. Each gets the memory that one of its
/// size gave up last on this thread, which is still in the processor's cache.
struct recycled {
  static void* operator new(std::size_t size);
  static void operator delete(void* block, std::size_t size) noexcept;
};

template <class T>
struct recycling_allocator {
  using value_type = T;

  recycling_allocator() = default;
  template <class Other>
  recycling_allocator(const recycling_allocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(recycled::operator new(count * sizeof(T)));
  }
  void deallocate(T* block, std::size_t count) {
    recycled::operator delete(block, count * sizeof(T));
  }
  bool operator==(const recycling_allocator&) const = default;
};

/// As std::make_shared, for what each request makes anew.
template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(recycling_allocator<T>{}, std::forward<Arguments>(arguments)...);
}

}  // namespace eddy
