#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "core/async/future.hpp"
#include "core/plugin/host.hpp"
#include "store/versioned_file.hpp"

namespace eddy::polling {

/// The stored cursor of one input. It moves past a page once every record up to there is settled.
class checkpoint {
 public:
  /// `input` tells it from the pipeline's other bookmarks.
  checkpoint(const plugin::host& here, std::string_view input);

  /// Null if there is none yet. Throws if it cannot be read: starting over would repeat all
  /// records.
  future<value> load();

  /// Notes a page that leads to `cursor`, and returns its number for `settle`.
  std::uint64_t add_page(std::size_t records, value cursor);
  void settle(std::uint64_t page);

  /// Stores the cursor if it has moved. A failure is logged, and left for the next call.
  future<void> save();

 private:
  struct page_state {
    std::size_t unsettled;
    value cursor;
  };

  void advance();

  const plugin::host* here_;
  store::versioned_file file_;
  std::map<std::uint64_t, page_state> pages_;
  std::uint64_t pages_seen_ = 0;
  value reached_;
  value stored_;
  bool saving_ = false;
};

}  // namespace eddy::polling
