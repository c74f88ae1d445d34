#pragma once

#include <optional>

#include "bloblang/mapping.hpp"
#include "core/config/spec.hpp"

namespace eddy::polling {

struct page {
  /// An array.
  value records{value::array{}};
  /// Null unless it advances.
  value next_cursor;
};

/// How the answers of a polled service are taken apart.
struct page_reader {
  std::optional<bloblang::mapping> records;
  std::optional<bloblang::mapping> cursor;

  static void describe(config::spec<page_reader>& spec);

  /// `request_cursor` is the cursor of the request. An error quotes nothing in its summary.
  result<page> read_page(message fetched, const value& request_cursor) const;
};

}  // namespace eddy::polling
