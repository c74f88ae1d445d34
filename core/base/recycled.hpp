#pragma once

#include <cstddef>
#include <memory>
#include <utility>

namespace eddy {

/// A base class that allocates from per-thread free lists. It is for short-lived objects, such as
/// coroutine frames. A new object reuses the last freed block of its size, which is probably still
/// in the CPU cache.
struct recycled {
  static void* operator new(std::size_t size);
  static void operator delete(void* block, std::size_t size) noexcept;
};

/// A standard allocator over the free lists of `recycled`.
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

/// Like `std::make_shared`, for objects that are created for each request.
template <class T, class... Arguments>
std::shared_ptr<T> make_recycled(Arguments&&... arguments) {
  return std::allocate_shared<T>(recycling_allocator<T>{}, std::forward<Arguments>(arguments)...);
}

}  // namespace eddy
