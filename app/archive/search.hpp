#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/archive/filter.hpp"
#include "app/archive/source.hpp"

namespace eddy::app {

/// An archive that can be opened for any span of time.
struct searchable_archive {
  std::function<std::unique_ptr<source>(const source_options&)> open;
  /// The shortest span that is worth opening it for.
  std::chrono::milliseconds shortest_span;
};

/// A place in the order of records, which is by time and then by ID.
struct record_position {
  std::int64_t time = 0;
  std::string id;

  auto operator<=>(const record_position&) const = default;
};

struct search_page {
  /// Newest first.
  std::vector<archive::record> records;
  /// The next page has the records before this. Unset if the search has reached its end.
  std::optional<record_position> next;
  /// How many records were unreadable, or made the filter fail.
  std::size_t skipped = 0;
};

/// Returns the newest records that pass the filter and lie before `before`: about `limit` of them,
/// or fewer if that takes too much time or memory. It blocks, and throws std::runtime_error if the
/// archive cannot be read.
search_page search_newest_first(const searchable_archive& place, const filter& wanted,
                                const record_position& before, std::size_t limit);

}  // namespace eddy::app
