#include "app/journal_admin.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "core/base/text.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/journal/entry.hpp"

namespace eddy::app {
namespace {

/// Keeps each transaction short, because a running eddy cannot write to the journal meanwhile.
constexpr std::size_t entries_per_transaction = 2000;

std::filesystem::path existing_journal(const std::filesystem::path& file) {
  if (std::filesystem::exists(file)) return file;
  throw std::runtime_error{"there is no journal at " + file.string() + "; see --data-dir"};
}

value summary_of(const store::journal_entry& entry, const store::journal_queue& queue) {
  const auto* state = entry.failure ? "set_aside" : "waiting";
  const auto millisecond = static_cast<std::uint32_t>(entry.stored_at_ms % 1000);
  return value::object{{"id", entry.id},
                       {"state", queue.claimed ? state : "unclaimed"},
                       {"stored_at", timestamp{entry.stored_at_ms / 1000, millisecond * 1'000'000}},
                       {"pipeline", queue.identity.pipeline},
                       {"component", queue.identity.component},
                       {"error", entry.failure ? value{*entry.failure} : value{}}};
}

value shown_message(const message& one) {
  value::object keys;
  for (const auto& entry : one.meta.entries()) keys.emplace_back(entry.key, entry.content);
  value shown{
      value::object{{"request_id", one.meta.origin()->id.text()}, {"metadata", std::move(keys)}}};
  const auto& bytes = one.body()->bytes;
  is_utf8(bytes) ? shown.set("body", bytes) : shown.set("body_base64", value::bytes(bytes));
  return shown;
}

void change_in_transactions(store::journal_file& file,
                            std::span<const store::journal_entry> entries,
                            const std::function<void(const store::journal_entry&)>& change) {
  for (; !entries.empty();
       entries = entries.subspan(std::min(entries.size(), entries_per_transaction))) {
    file.transact([&] {
      std::ranges::for_each(entries.first(std::min(entries.size(), entries_per_transaction)),
                            change);
    });
  }
}

}  // namespace

journal_admin::journal_admin(const std::filesystem::path& file) : file_{existing_journal(file)} {
  for (auto& queue : file_.queues()) queues_[queue.id] = std::move(queue);
}

void journal_admin::list(bool as_json, std::ostream& out) {
  bool header_printed = as_json;
  file_.for_each_stuck([&](const store::journal_entry& entry) {
    const auto row = summary_of(entry, queues_[entry.queue]);
    if (as_json) {
      out << json::write(row) << '\n';
      return;
    }
    constexpr const char* columns = "{:<8} {:<10} {:<25} {:<16} {:<20} {}\n";
    if (!std::exchange(header_printed, true)) {
      out << fmt::format(columns, "ID", "STATE", "STORED", "PIPELINE", "COMPONENT", "ERROR");
    }
    const auto cell = [&](std::string_view key) { return to_text(*row.find(key)); };
    // The error is JSON-quoted, so it cannot break the row or send escape codes to the terminal.
    out << fmt::format(columns, entry.id, cell("state"), cell("stored_at"), cell("pipeline"),
                       cell("component"), entry.failure ? json::write(*entry.failure) : "");
  });
  if (as_json) return;
  if (!header_printed) out << "No entry is set aside or unclaimed.\n";
  for (const auto& [id, queue] : queues_) {
    if (!queue.claimed || queue.due == 0) continue;
    out << fmt::format("Waiting for {} of {}: {}\n", queue.identity.component,
                       queue.identity.pipeline, queue.due);
  }
}

void journal_admin::show(std::int64_t id, std::ostream& out) {
  const auto entry = file_.find(id);
  if (!entry) throw std::runtime_error{fmt::format("the journal has no entry {}", id)};
  value::array messages;
  for (const auto& one : journal::decode(entry->content, std::make_shared<exchange>()).messages) {
    messages.push_back(shown_message(one));
  }
  auto shown = summary_of(*entry, queues_[entry->queue]);
  shown.set("messages", std::move(messages));
  out << json::write(shown) << '\n';
}

std::vector<store::journal_entry> journal_admin::select(const selection& chosen) {
  if (chosen.all == !chosen.ids.empty()) throw std::runtime_error{"give either IDs or --all"};
  std::map<std::int64_t, store::journal_entry> found;
  if (chosen.all) {
    file_.for_each_stuck([&](const store::journal_entry& entry) {
      const auto& name = queues_[entry.queue].identity.component;
      if (chosen.component.empty() || name == chosen.component) found[entry.id] = entry;
    });
  }
  for (const auto id : chosen.ids) {
    auto entry = file_.find(id);
    if (!entry) throw std::runtime_error{fmt::format("the journal has no entry {}", id)};
    if (!entry->failure && queues_[entry->queue].claimed) {
      throw std::runtime_error{fmt::format("entry {} is still being delivered", id)};
    }
    entry->content.clear();
    found[id] = std::move(*entry);
  }
  std::vector<store::journal_entry> in_order;
  in_order.reserve(found.size());
  for (auto& [id, entry] : found) in_order.push_back(std::move(entry));
  return in_order;
}

std::int64_t journal_admin::queue_to_retry_in(const store::journal_entry& entry,
                                              const std::string& to) const {
  const auto& own = queues_.at(entry.queue);
  if (to.empty() && own.claimed) return own.id;
  std::string names;
  std::optional<std::int64_t> target;
  for (const auto& [id, queue] : queues_) {
    if (!queue.claimed) continue;
    const auto& [pipeline, component] = std::tie(queue.identity.pipeline, queue.identity.component);
    const auto full_name = fmt::format("{}/{}", pipeline, component);
    const bool same_pipeline = pipeline == own.identity.pipeline;
    if (to == full_name || (same_pipeline && to == component)) target = id;
    names += (names.empty() ? "" : ", ") + (same_pipeline ? component : full_name);
  }
  if (target) return *target;
  throw std::runtime_error{fmt::format(
      "{}; {}",
      to.empty() ? fmt::format("no component claims entry {}", entry.id)
                 : fmt::format("no component is named {}", to),
      names.empty() ? "run the config that should take it first"
                    : "choose one with --to, after checking that it skips no redaction: " + names)};
}

std::size_t journal_admin::retry(const selection& chosen, const std::string& to) {
  auto entries = select(chosen);
  for (auto& entry : entries) entry.queue = queue_to_retry_in(entry, to);
  change_in_transactions(file_, entries,
                         [&](const auto& entry) { file_.requeue(entry.id, entry.queue); });
  return entries.size();
}

std::size_t journal_admin::drop(const selection& chosen) {
  const auto entries = select(chosen);
  change_in_transactions(file_, entries, [&](const auto& entry) { file_.remove(entry.id); });
  return entries.size();
}

}  // namespace eddy::app
