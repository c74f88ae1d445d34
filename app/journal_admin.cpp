#include "app/journal_admin.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "app/unix_time.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/runtime/dead_letter.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/journal/entry.hpp"

namespace eddy::app {
namespace {

/// Keeps each transaction short, because a running eddy cannot write to the journal meanwhile.
constexpr std::size_t entries_per_transaction = 2000;

constexpr const char* columns = "{:<13} {:<11} {:<25} {:<16} {:<20} {:<8} {}\n";

void print_row(const value& row, std::ostream& out) {
  const auto cell = [&](std::string_view key) {
    return row.find(key)->is_null() ? std::string{} : to_text(*row.find(key));
  };
  const auto& error = *row.find("error");
  // The error is JSON-quoted, so it cannot break the row or send escape codes to the terminal.
  out << fmt::format(columns, cell("id"), cell("state"), cell("stored_at"), cell("pipeline"),
                     cell("component"), cell("attempts"),
                     error.is_null() ? "" : json::write(error));
}

value field_of(const value& record, std::string_view key) {
  const auto* found = record.find(key);
  return found != nullptr ? *found : value{};
}

bool passes_filters(const dead_letter_file::letter& one, const journal_admin::selection& chosen) {
  return (chosen.state.empty() || chosen.state == "dead_letter") &&
         (chosen.component.empty() ||
          to_text(field_of(one.record, "component")) == chosen.component) &&
         (!chosen.passes || chosen.passes(journal_admin::summary_of(one)));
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

template <class Item, class Change>
void change_in_transactions(store::journal_file& file, const std::vector<Item>& items,
                            const Change& change) {
  for (std::span rest{items}; !rest.empty();) {
    const auto count = std::min(rest.size(), entries_per_transaction);
    file.transact([&] { std::ranges::for_each(rest.first(count), change); });
    rest = rest.subspan(count);
  }
}

/// Splits `PIPELINE/NAME`. A `NAME` alone is in the `usual` pipeline.
std::pair<std::string, std::string> split_name(const std::string& name, std::string usual) {
  const auto slash = name.rfind('/');
  return {slash != std::string::npos ? name.substr(0, slash) : std::move(usual),
          name.substr(slash + 1)};
}

/// Encodes a dead letter's message as an entry that enters the pipeline at `reentry`.
std::string letter_entry(message one, const std::string& reentry, std::string_view fingerprint) {
  one.meta.set(std::string{reentry_key}, reentry);
  one.meta.set(std::string{fingerprint_key}, fingerprint);
  // Like a caller's message, it has no order to keep.
  return journal::encode({std::move(one)}, {}, false);
}

}  // namespace

journal_admin::journal_admin(std::filesystem::path journal, std::filesystem::path dead_letters)
    : path_{std::move(journal)}, letters_{std::move(dead_letters)} {
  if (!store::journal_exists(path_)) return;
  file_.emplace(path_);
  for (auto& queue : file_->queues()) queues_[queue.id] = std::move(queue);
}

std::string_view journal_admin::state_of(const store::journal_entry& entry) const {
  if (!queues_.at(entry.queue).claimed) return "unclaimed";
  if (entry.state == store::entry_state::set_aside) return "set_aside";
  return entry.failure ? "retrying" : "waiting";
}

value journal_admin::summary_of(const store::journal_entry& entry) const {
  const auto& identity = queues_.at(entry.queue).identity;
  const bool deferred = entry.state == store::entry_state::deferred;
  return value::object{{"id", entry.id},
                       {"state", state_of(entry)},
                       {"stored_at", timestamp_of(entry.stored_at_ms)},
                       {"pipeline", identity.pipeline},
                       {"component", identity.component},
                       {"attempts", entry.attempts},
                       {"next_try", deferred ? value{timestamp_of(entry.next_try_ms)} : value{}},
                       {"error", entry.failure ? value{*entry.failure} : value{}}};
}

value journal_admin::summary_of(const dead_letter_file::letter& one) {
  return value::object{{"id", one.id},
                       {"state", "dead_letter"},
                       {"stored_at", field_of(one.record, "time")},
                       {"pipeline", field_of(one.record, "pipeline")},
                       {"component", field_of(one.record, "component")},
                       {"attempts", value{}},
                       {"next_try", value{}},
                       {"error", field_of(one.record, "error")}};
}

std::optional<value> journal_admin::summary_of(std::int64_t id) {
  const auto entry = find(id, false);
  return entry ? std::optional{summary_of(*entry)} : std::nullopt;
}

void journal_admin::for_each_failed(const std::function<void(const value&)>& visit) {
  for_each({}, false, [&](const store::journal_entry& entry) { visit(summary_of(entry)); });
}

void journal_admin::for_each(const selection& chosen, bool with_waiting,
                             const store::journal_file::visitor& visit) {
  for (const auto& [id, queue] : queues_) {
    if (!chosen.component.empty() && queue.identity.component != chosen.component) continue;
    const bool only_failed = queue.claimed && !with_waiting && chosen.state != "waiting";
    file_->for_each(id, only_failed, [&](const store::journal_entry& entry) {
      if (!chosen.state.empty() && state_of(entry) != chosen.state) return;
      if (!chosen.passes || chosen.passes(summary_of(entry))) visit(entry);
    });
  }
}

void journal_admin::list(const selection& chosen, bool as_json, std::ostream& out) {
  bool header_printed = false;
  const auto print = [&](const value& row) {
    if (as_json) {
      out << json::write(row) << '\n';
      return;
    }
    if (!std::exchange(header_printed, true)) {
      out << fmt::format(columns, "ID", "STATE", "STORED", "PIPELINE", "COMPONENT", "ATTEMPTS",
                         "ERROR");
    }
    print_row(row, out);
  };
  for_each(chosen, chosen.all, [&](const auto& entry) { print(summary_of(entry)); });
  letters_.for_each([&](const dead_letter_file::letter& one) {
    if (passes_filters(one, chosen)) print(summary_of(one));
  });
  if (as_json) return;
  if (chosen.all || !chosen.state.empty() || !chosen.component.empty()) {
    if (!header_printed) out << "No entry matches.\n";
    return;
  }
  if (!header_printed) out << "No entry has failed or is unclaimed.\n";
  for (const auto& [id, queue] : queues_) {
    if (!queue.claimed || queue.due == 0) continue;
    out << fmt::format("Waiting for {} of {}: {} (see --all)\n", queue.identity.component,
                       queue.identity.pipeline, queue.due);
  }
}

std::optional<store::journal_entry> journal_admin::find(std::int64_t id, bool with_content) {
  for (const auto& [queue, totals] : queues_) {
    if (auto entry = file_->find(queue, id, with_content)) return entry;
  }
  return std::nullopt;
}

store::journal_entry journal_admin::find(const std::string& id, bool with_content) {
  const auto number = number_from<std::int64_t>(id);
  if (auto entry = number ? find(*number, with_content) : std::nullopt) return std::move(*entry);
  throw unknown_entry{"the journal has no entry " + id};
}

value journal_admin::describe(const std::string& id) {
  if (dead_letter_file::is_id(id)) {
    const auto letter = select_letters({.ids = {id}}).front();
    const auto origin = std::make_shared<exchange>();
    auto shown = summary_of(letter);
    shown.set("messages",
              value::array{shown_message(message_of_dead_letter(letter.record, origin))});
    return shown;
  }
  const auto entry = find(id, true);
  auto shown = summary_of(entry);
  if (entry.damaged) shown.set("damaged", true);
  try {
    const auto origin = std::make_shared<exchange>();
    value::array messages;
    for (const auto& one : journal::decode(entry.content, origin).messages) {
      messages.push_back(shown_message(one));
    }
    shown.set("messages", std::move(messages));
  } catch (const std::logic_error&) {
    shown.set("content_base64", value::bytes(entry.content));
  }
  return shown;
}

std::vector<store::journal_entry> journal_admin::select(const selection& chosen) {
  if (chosen.all == !chosen.ids.empty()) throw refusal{"give either IDs or --all"};
  std::map<std::int64_t, store::journal_entry> found;
  if (chosen.all) {
    for_each(chosen, false, [&](const store::journal_entry& entry) {
      // In an outage any entry may be retrying, so only an explicit choice selects those.
      const bool is_explicit = !chosen.state.empty() || chosen.passes;
      if (is_explicit || state_of(entry) != "retrying") found[entry.id] = entry;
    });
  }
  for (const auto& id : chosen.ids) {
    if (dead_letter_file::is_id(id)) continue;
    auto entry = find(id, false);
    found[entry.id] = std::move(entry);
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
  throw refusal{fmt::format(
      "{}; {}",
      to.empty() ? fmt::format("no component claims entry {}", entry.id)
                 : fmt::format("no component is named {}", to),
      names.empty() ? "run the config that should take it first"
                    : "choose one with --to, after checking that it skips no redaction: " + names)};
}

std::vector<dead_letter_file::letter> journal_admin::select_letters(const selection& chosen) const {
  std::set<std::string> wanted;
  std::ranges::copy_if(chosen.ids, std::inserter(wanted, wanted.end()), dead_letter_file::is_id);
  std::vector<dead_letter_file::letter> found;
  if (!chosen.all && wanted.empty()) return found;
  letters_.for_each(
      [&](const dead_letter_file::letter& one) {
        if (!chosen.all || passes_filters(one, chosen)) found.push_back(one);
      },
      [&](const std::string& id) { return chosen.all || wanted.contains(id); });
  for (const auto& one : found) wanted.erase(one.id);
  if (!wanted.empty()) throw unknown_entry{"there is no dead letter " + *wanted.begin()};
  return found;
}

void journal_admin::retry_letters(const std::vector<dead_letter_file::letter>& letters,
                                  const std::string& to) {
  struct new_entry {
    std::string content;
    std::string progress;
  };
  std::map<std::string, std::vector<new_entry>> by_pipeline;
  std::set<std::string> ids;
  for (const auto& [id, record, offset] : letters) {
    const auto [pipeline, chosen] = split_name(to, to_text(field_of(record, "pipeline")));
    const auto reentry = to.empty() ? reentry_of_dead_letter(record) : chosen;
    if (reentry.empty()) {
      throw refusal{fmt::format(
          "dead letter {} does not say whether a processor failed on it; choose a component with "
          "--to, after checking that it skips no redaction: input, {}",
          id, to_text(field_of(record, "component")))};
    }
    auto content = letter_entry(message_of_dead_letter(record, std::make_shared<exchange>()),
                                reentry, to.empty() ? field_of(record, "fingerprint").text() : "");
    by_pipeline[pipeline].push_back(
        {std::move(content), to.empty() ? progress_of_dead_letter(record) : ""});
    ids.insert(id);
  }
  for (const auto& [pipeline, entries] : by_pipeline) {
    if (!file_) file_.emplace(path_);
    const auto queue = file_->queue_for(store::queue_identity::for_dead_letters(pipeline));
    change_in_transactions(*file_, entries, [&](const new_entry& one) {
      file_->insert(queue, one.content, {}, one.progress);
    });
  }
  letters_.remove(ids);
}

void journal_admin::redirect_letters(const std::vector<store::journal_entry>& entries,
                                     const std::string& to) {
  for (const auto& listed : entries) {
    const auto [pipeline, reentry] = split_name(to, queues_.at(listed.queue).identity.pipeline);
    const auto queue = file_->queue_for(store::queue_identity::for_dead_letters(pipeline));
    file_->transact([&, &reentry = reentry] {
      const auto entry = file_->find(listed.queue, listed.id, true);
      if (!entry) return;
      if (entry->damaged) throw refusal{fmt::format("entry {} is damaged", entry->id)};
      auto stored = journal::decode(entry->content, std::make_shared<exchange>());
      file_->remove(entry->queue, entry->id, entry->size);
      file_->insert(queue, letter_entry(std::move(stored.messages.front()), reentry, ""), {});
    });
  }
}

std::size_t journal_admin::retry(const selection& chosen, const std::string& to) {
  std::vector<store::journal_entry> entries;
  std::vector<store::journal_entry> former_letters;
  std::map<std::int64_t, std::int64_t> targets;
  for (const auto& entry : select(chosen)) {
    const auto& queue = queues_.at(entry.queue).identity;
    const bool redirects = !to.empty() && queue.holds_dead_letters();
    if (!targets.contains(entry.queue)) {
      targets[entry.queue] = redirects ? entry.queue : queue_to_retry_in(entry, to);
    }
    if (targets[entry.queue] == entry.queue && state_of(entry) == "waiting") {
      throw refusal{fmt::format("entry {} is still being delivered", entry.id)};
    }
    (redirects ? former_letters : entries).push_back(entry);
  }
  const auto letters = select_letters(chosen);
  retry_letters(letters, to);
  if (!file_) return 0;
  redirect_letters(former_letters, to);
  change_in_transactions(*file_, entries, [&](const auto& entry) {
    file_->requeue(entry.queue, entry.id, targets[entry.queue]);
  });
  return entries.size() + former_letters.size() + letters.size();
}

std::size_t journal_admin::drop(const selection& chosen) {
  const auto entries = select(chosen);
  const auto letters = select_letters(chosen);
  std::set<std::string> ids;
  for (const auto& one : letters) ids.insert(one.id);
  letters_.remove(ids);
  if (!file_) return letters.size();
  change_in_transactions(*file_, entries, [&](const auto& entry) {
    // A running eddy may have changed the entry's size since it was selected.
    if (const auto now = file_->find(entry.queue, entry.id, false)) {
      file_->remove(now->queue, now->id, now->size);
    }
  });
  return entries.size() + letters.size();
}

void journal_admin::erase_dropped() {
  try {
    if (file_) file_->erase_removed();
  } catch (const std::exception& cause) {
    throw std::runtime_error{
        std::string{"the text of dropped entries stays in the file until a later drop succeeds: "} +
        cause.what()};
  }
}

}  // namespace eddy::app
