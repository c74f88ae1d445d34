#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "core/async/future.hpp"
#include "core/plugin/host.hpp"
#include "store/versioned_file.hpp"

namespace eddy::polling {

/// Persists one input's cursor. The cursor moves past a page only once every record in that page
/// and in all earlier pages is settled.
class checkpoint {
 public:
  /// `input` distinguishes this checkpoint from the pipeline's others.
  checkpoint(const plugin::host& here, std::string_view input);

  /// Returns the stored cursor, or null if there is none. Throws if the file cannot be read,
  /// because starting over would repeat every record.
  future<value> load();

  /// Registers a page, and the cursor that follows it. Returns the page number to pass to `settle`.
  std::uint64_t add_page(std::size_t records, value cursor);
  /// Marks one of the page's records as finished.
  void settle(std::uint64_t page);

  /// Stores the cursor if it has moved. Logs a failure, and the next call tries again.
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
  /// The cursor after the last page that is fully settled.
  value reached_;
  value stored_;
  bool saving_ = false;
};

}  // namespace eddy::polling
