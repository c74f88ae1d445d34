#pragma once

#include <optional>

#include "bloblang/mapping.hpp"
#include "core/config/spec.hpp"

namespace eddy::polling {

/// The records and the cursor found in one response.
struct page {
  /// An array.
  value records{value::array{}};
  /// Null if the cursor did not advance.
  value next_cursor;
};

/// Extracts the records and the next cursor from a polled service's response.
struct page_reader {
  std::optional<bloblang::mapping> records;
  std::optional<bloblang::mapping> cursor;

  static void describe(config::spec<page_reader>& spec);

  /// Applies the mappings to a response. An error's summary never quotes the response.
  result<page> read_page(message fetched, const value& request_cursor) const;
};

}  // namespace eddy::polling
