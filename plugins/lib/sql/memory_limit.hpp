#pragma once

#include <cstddef>
#include <cstdint>

namespace eddy::sql {

/// While it lives, SQLite runs out of memory on this thread once it holds `bytes` more.
///
/// SQLite's own limit is for the whole process, so with it one query could fail the journal.
class memory_budget {
 public:
  explicit memory_budget(std::size_t bytes);
  memory_budget(const memory_budget&) = delete;
  memory_budget& operator=(const memory_budget&) = delete;
  ~memory_budget();

 private:
  std::int64_t left_;
  std::int64_t* outer_;
};

}  // namespace eddy::sql
