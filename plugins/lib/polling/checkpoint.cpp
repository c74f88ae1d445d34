#include "plugins/lib/polling/checkpoint.hpp"

#include <stdexcept>

#include "core/encoding/percent.hpp"

namespace eddy::polling {

checkpoint::checkpoint(const plugin::host& here, std::string_view input)
    : here_{&here},
      file_{here.pipeline.data_dir / "cursors" /
                (percent_encode(here.pipeline.name) + '+' + percent_encode(input) + ".json"),
            "cursor", 1} {}

future<value> checkpoint::load() {
  auto& loop = here_->loop;
  auto found = co_await offload{loop, &loop.blocking_pool(), [&] { return file_.load(); }};
  if (!found) throw std::runtime_error{found.error().summary};
  here_->log(log::level::info, found->is_null() ? "no cursor is stored yet" : "resuming", nullptr,
             {{"cursor_file", file_.path().string()}});
  reached_ = stored_ = *found;
  co_return std::move(*found);
}

std::uint64_t checkpoint::add_page(std::size_t records, value cursor) {
  // Merge an empty page into the previous one, so that empty pages do not pile up behind a stuck
  // page.
  if (records == 0 && !pages_.empty()) {
    pages_.rbegin()->second.cursor = std::move(cursor);
  } else {
    pages_.emplace(++pages_seen_, page_state{records, std::move(cursor)});
    advance();
  }
  return pages_seen_;
}

void checkpoint::settle(std::uint64_t page) {
  --pages_.at(page).unsettled;
  advance();
}

void checkpoint::advance() {
  while (!pages_.empty() && pages_.begin()->second.unsettled == 0) {
    reached_ = std::move(pages_.begin()->second.cursor);
    pages_.erase(pages_.begin());
  }
}

future<void> checkpoint::save() {
  // A test run must not move the cursor, or the published pipeline would miss records.
  if (here_->pipeline.test_run || std::exchange(saving_, true)) co_return;
  auto& loop = here_->loop;
  while (reached_ != stored_) {
    auto cursor = reached_;
    const auto saved =
        co_await offload{loop, &loop.blocking_pool(), [&] { return file_.save(cursor); }};
    if (!saved) {
      here_->log(log::level::error, "the cursor was not stored, so a restart would repeat records",
                 nullptr, {{"error", saved.error().summary}});
      break;
    }
    stored_ = std::move(cursor);
  }
  saving_ = false;
}

}  // namespace eddy::polling
