#include "plugins/lib/sql/memory_limit.hpp"

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <utility>

#include <malloc.h>
#include <sqlite3.h>

namespace eddy::sql {
namespace {

thread_local std::int64_t* bytes_left = nullptr;

int block_size(void* block) { return static_cast<int>(::malloc_usable_size(block)); }

void* resize_block(void* block, int size) {
  const auto before = block_size(block);
  if (bytes_left != nullptr && size > before && size - before > *bytes_left) return nullptr;
  auto* resized = std::realloc(block, static_cast<std::size_t>(size));
  if (bytes_left != nullptr && resized != nullptr) *bytes_left -= block_size(resized) - before;
  return resized;
}

void free_block(void* block) {
  if (bytes_left != nullptr) *bytes_left += block_size(block);
  std::free(block);
}

bool install_allocator() noexcept {
  const sqlite3_mem_methods methods{.xMalloc = [](int size) { return resize_block(nullptr, size); },
                                    .xFree = free_block,
                                    .xRealloc = resize_block,
                                    .xSize = block_size,
                                    .xRoundup = [](int size) { return size; },
                                    .xInit = [](void*) { return SQLITE_OK; },
                                    .xShutdown = [](void*) {},
                                    .pAppData = nullptr};
  // SQLite's memory statistics would take a lock for each allocation.
  return sqlite3_config(SQLITE_CONFIG_MALLOC, &methods) == SQLITE_OK &&
         sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0) == SQLITE_OK;
}

// This runs before `main`, because SQLite accepts no allocator once a database has been opened.
const bool allocator_installed = install_allocator();

}  // namespace

memory_limit::memory_limit(std::size_t bytes)
    : left_{static_cast<std::int64_t>(std::min<std::size_t>(bytes, INT64_MAX / 2))},
      outer_{bytes_left} {
  if (!allocator_installed) throw std::logic_error{"SQLite was in use before it was configured"};
  bytes_left = &left_;
}

memory_limit::~memory_limit() { bytes_left = outer_; }

}  // namespace eddy::sql
