#include "app/serve/event_log.hpp"

#include <algorithm>

namespace eddy::app {
namespace {

constexpr duration flush_delay = std::chrono::milliseconds{250};

std::string event_log_line(log::level severity, std::string_view text, const named_values& fields) {
  constexpr std::size_t longest_line = std::size_t{16} << 10U;
  static const log::settings plain{.static_fields = {}};
  auto line = log::render(plain, severity, text, fields);
  line.resize(std::min(line.size() - 1, longest_line));
  return line;
}

}  // namespace

event_log::event_log(pipeline_store& store, scheduler& loop) : store_{store}, loop_{loop} {
  log::listen_to_pipelines(this);
}

event_log::~event_log() {
  log::listen_to_pipelines(nullptr);
  flush();
  store_.thread().join();
}

void event_log::record(const std::string& pipeline, std::string_view event,
                       const named_values& fields, const named_values& private_fields) {
  log::write_for(pipeline, log::level::info, event, fields);
  auto all = fields;
  all.insert(all.end(), private_fields.begin(), private_fields.end());
  enqueue({pipeline, true, event_log_line(log::level::info, event, all)});
  flush();
}

void event_log::on_log_line(std::string_view pipeline, log::level severity, std::string_view text,
                            const named_values& fields) {
  if (severity < log::level::warn) return;
  enqueue({std::string{pipeline}, false, event_log_line(severity, text, fields)});
}

void event_log::enqueue(log_entry entry) {
  const std::lock_guard lock{mutex_};
  if (pending_.empty()) loop_.post([this] { loop_.after(flush_delay, [this] { flush(); }); });
  auto& entries = pending_[entry.pipeline];
  if (entries.size() >= max_log_entries) {
    const auto oldest = std::ranges::find(entries, false, &log_entry::event);
    if (oldest != entries.end()) entries.erase(oldest);
  }
  entries.push_back(std::move(entry));
}

void event_log::flush() {
  store_.thread().post([this] { store_pending(); });
}

void event_log::store_pending() {
  decltype(pending_) taken;
  {
    const std::lock_guard lock{mutex_};
    taken.swap(pending_);
  }
  std::vector<log_entry> entries;
  for (auto& [name, lines] : taken) std::ranges::move(lines, std::back_inserter(entries));
  try {
    if (!entries.empty()) store_.append(entries);
  } catch (const std::exception& thrown) {
    log::write(log::level::error, "cannot store the pipelines' logs", {{"error", thrown.what()}});
  }
}

}  // namespace eddy::app
