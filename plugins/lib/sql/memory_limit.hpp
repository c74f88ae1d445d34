#pragma once

#include <cstddef>
#include <cstdint>

namespace eddy::sql {

/// Limits what SQLite may allocate on this thread to `bytes`, for as long as this object lives.
///
/// SQLite's own heap limit covers the whole process, so one query could make the journal fail.
class memory_limit {
 public:
  explicit memory_limit(std::size_t bytes);
  memory_limit(const memory_limit&) = delete;
  memory_limit& operator=(const memory_limit&) = delete;
  ~memory_limit();

 private:
  std::int64_t left_;
  std::int64_t* outer_;
};

}  // namespace eddy::sql
