#include "store/journal_salvage.hpp"

#include <algorithm>
#include <unordered_set>

#include <SQLiteCpp/VariadicBind.h>
#include <fmt/core.h>

#include "core/base/time.hpp"
#include "store/journal_file.hpp"
#include "store/journal_layout.hpp"
#include "store/journal_locks.hpp"
#include "store/raw_database.hpp"

namespace eddy::store {
namespace {

/// The schema may be lost too, so a row's table is told by the types of its fields. Each letter of
/// `shape` is null, integer, text, blob, or `?` for any type.
bool has_shape(const raw::row& found, bool in_index, std::string_view shape) {
  return found.in_index == in_index &&
         std::ranges::equal(found.fields, shape, [](const raw::field& one, char wanted) {
           return wanted == '?' || wanted == "nitb"[static_cast<std::size_t>(one.type)];
         });
}

bool is_queue_id(std::int64_t id) {
  return id > 0 && id == layout::queue_of(id << layout::id_bits);
}

/// Copies what is readable in a damaged journal to an empty one.
class salvager {
 public:
  salvager(const raw::database& from, SQLite::Database& to) : from_{from}, to_{to} {}

  salvage_report run() {
    SQLite::Transaction all{to_};
    from_.for_each_row([this](const raw::row& found) { read_bookkeeping(found); });
    // An intact copy of an entry wins over a damaged one.
    for (const bool intact : {true, false}) {
      from_.for_each_row([&](const raw::row& found) { copy_entry(found, intact); });
    }
    write_queues();
    all.commit();
    report_.loss_is_known &= !from_.log().cut_short && !queues_.empty();
    return report_;
  }

  bool found_a_queue() const { return !queues_.empty(); }

 private:
  struct found_queue {
    std::optional<queue_identity> identity;
    bool claimed = true;
    std::optional<std::int64_t> expected;
    /// The number of entries according to the index of version 1.
    std::int64_t indexed = 0;
    std::int64_t copied = 0;
  };

  void read_bookkeeping(const raw::row& found) {
    const auto& fields = found.fields;
    const auto identity_at = [&](std::size_t first) {
      const auto text = [&](std::size_t i) { return std::string{fields[first + i].bytes}; };
      return queue_identity{text(0), text(1), text(2), text(3), text(4)};
    };
    if (has_shape(found, false, "nttttti") && is_queue_id(found.rowid)) {
      queues_[found.rowid].identity = identity_at(1);
      queues_[found.rowid].claimed = fields[6].number != 0;
    } else if (has_shape(found, true, "ttttti") && is_queue_id(fields[5].number)) {
      // The unique index holds a second copy of each identity.
      auto& identity = queues_[fields[5].number].identity;
      if (!identity) identity = identity_at(0);
    } else if (has_shape(found, false, "niiiii") && is_queue_id(found.rowid)) {
      has_totals_ = true;
      const auto count = [&](std::size_t i) { return fields[i].number & layout::max_id; };
      queues_[found.rowid].expected = count(1) + count(3);
      last_id_ = std::max(last_id_, count(5));
    } else if (has_shape(found, true, "iiiii") && is_queue_id(fields[0].number)) {
      ++queues_[fields[0].number].indexed;
    } else if (has_shape(found, false, "niiiii??")) {
      auto& known = failures_[found.rowid];
      known = {.attempts = fields[3].number};
      if (fields[2].number == static_cast<int>(entry_state::deferred))
        known.state = entry_state::deferred;
      if (fields[6].type == raw::field::kind::text) known.failure = fields[6].bytes;
      if (layout::checksum(found.rowid, 0, fields[7].bytes) == fields[5].number)
        known.progress = fields[7].bytes;
    }
  }

  void copy_entry(const raw::row& found, bool intact) {
    const auto& fields = found.fields;
    if (has_shape(found, false, "niib")) {
      const stored_row entry{found.rowid, fields[1].number, fields[2].number, fields[3].bytes};
      const auto sum = layout::checksum(entry.key, entry.stored_at_ms, entry.content);
      if (intact == (sum == entry.checksum)) write_entry(entry, intact);
    } else if (!has_totals_ && has_shape(found, false, "niiii?b") &&
               is_queue_id(fields[1].number) && intact == found.complete) {
      // An entry of version 1, which has no checksum.
      const auto key = layout::key_of(fields[1].number, found.rowid & layout::max_id);
      const auto sum = layout::checksum(key, fields[3].number, fields[6].bytes);
      const bool aside = fields[2].number != 0;
      if (aside) failures_[key].failure = fields[5].bytes;
      write_entry({aside ? -key : key, fields[3].number, intact ? sum : ~sum, fields[6].bytes},
                  intact);
    }
  }

  struct stored_row {
    std::int64_t key;
    std::int64_t stored_at_ms;
    std::int64_t checksum;
    std::string_view content;
  };

  void write_entry(const stored_row& entry, bool intact) {
    const auto key = layout::plain_key(entry.key);
    const auto queue = layout::queue_of(key);
    const auto id = layout::id_of(key);
    // The damage may be to the key itself.
    if (!intact && (!queues_.contains(queue) || (has_totals_ && id > last_id_))) return;
    if (!copied_.insert(id).second) return;
    ++queues_[queue].copied;
    ++(intact ? report_.intact : report_.damaged);
    last_id_ = std::max(last_id_, id);

    const auto known = failures_.find(key);
    auto status = known != failures_.end() ? known->second : journal_entry{};
    if (!intact) status.failure = damaged_entry_error;
    if (intact && entry.key > 0) {
      status.state = entry_state::waiting;
    } else if (!intact || status.state != entry_state::deferred) {
      status.state = entry_state::set_aside;
      if (!status.failure) status.failure = "its last error was lost to damage in the journal";
    }
    SQLite::bind(add_entry_, status.state == entry_state::waiting ? key : -key, entry.stored_at_ms,
                 entry.checksum);
    add_entry_.bindNoCopy(4, static_cast<const void*>(entry.content.data()),
                          static_cast<int>(entry.content.size()));
    execute(add_entry_);
    if (!status.failure && status.progress.empty()) return;
    SQLite::bind(add_failure_, key, queue, static_cast<int>(status.state), status.attempts);
    status.failure ? add_failure_.bind(5, *status.failure) : add_failure_.bind(5);
    add_failure_.bind(6, status.progress.data(), static_cast<int>(status.progress.size()));
    execute(add_failure_);
  }

  void write_queues() {
    SQLite::Statement add{to_, "INSERT OR IGNORE INTO queues VALUES (?, ?, ?, ?, ?, ?, ?)"};
    for (const auto& [id, queue] : queues_) {
      // No component matches this identity, so the entries are listed as unclaimed.
      const queue_identity unknown{"unknown", fmt::format("queue-{}", id)};
      for (const auto& own : {queue.identity.value_or(unknown), unknown}) {
        SQLite::bind(add, id, own.pipeline, own.component, own.before, own.after, own.route,
                     queue.claimed && !own.route.empty() ? 1 : 0);
        execute(add);
      }
      const auto lost = (has_totals_ ? queue.expected.value_or(0) : queue.indexed) - queue.copied;
      if (lost > 0) report_.lost += report_.lost_by_queue[id] = lost;
      report_.loss_is_known &= queue.expected || (queue.indexed != 0 && lost >= 0);
    }
    to_.exec(fmt::format(R"(
INSERT INTO totals
  SELECT q.id, total(f.state IS NOT 2 AND e.key NOTNULL), total(f.state = 1), total(f.state = 2),
         total(iif(e.key NOTNULL, footprint(length(content)), 0)), {0}
  FROM queues q
  LEFT JOIN entries e ON e.key BETWEEN q.id << 44 AND (q.id << 44 | {1})
                      OR e.key BETWEEN -(q.id << 44 | {1}) AND -(q.id << 44)
  LEFT JOIN failures f ON f.key = abs(e.key) GROUP BY q.id)",
                         last_id_, layout::max_id));
  }

  static void execute(SQLite::Statement& statement) {
    statement.exec();
    statement.reset();
  }

  const raw::database& from_;
  SQLite::Database& to_;
  SQLite::Statement add_entry_{to_, "INSERT INTO entries VALUES (?, ?, ?, ?)"};
  SQLite::Statement add_failure_{
      to_, "INSERT INTO failures VALUES (?1, ?2, ?3, ?4, 0, checksum(?1, 0, ?6), ?5, ?6)"};
  std::map<std::int64_t, found_queue> queues_;
  std::map<std::int64_t, journal_entry> failures_;
  std::unordered_set<std::int64_t> copied_;
  std::int64_t last_id_ = 0;
  /// False for a file of version 1, and if the totals are lost.
  bool has_totals_ = false;
  salvage_report report_;
};

salvage_report copy_readable(const std::filesystem::path& journal, bool even_if_empty) {
  const raw::database from{journal};
  // A far higher number is more likely to be damage.
  if (from.user_version() > layout::version && from.user_version() < 100) {
    throw std::runtime_error{fmt::format("its format is version {}", from.user_version())};
  }
  auto to = layout::open(start_replacement(journal));
  // The file is not in use until it is complete and synced, so it needs no log.
  to.exec("PRAGMA journal_mode = OFF");
  salvager copier{from, to};
  auto report = copier.run();
  if (!copier.found_a_queue() && !even_if_empty) {
    throw std::runtime_error{
        "nothing in it looks like a journal; `eddy journal salvage` replaces it with an empty one"};
  }
  return report;
}

std::filesystem::path keep_damaged(const std::filesystem::path& journal) {
  auto kept = fmt::format("{}.damaged-{}", journal.string(), unix_milliseconds());
  for (const auto* suffix : {"", "-wal"}) {
    const auto name = journal.string() + suffix;
    std::error_code no_link;
    if (std::filesystem::exists(name))
      std::filesystem::create_hard_link(name, kept + suffix, no_link);
    if (no_link) std::filesystem::copy_file(name, kept + suffix);
  }
  return kept;
}

}  // namespace

salvage_report salvage(const std::filesystem::path& journal, bool even_if_empty) {
  usage_lock lock{journal};
  if (!lock.try_exclusive() || has_other_user(journal)) {
    throw std::runtime_error{"cannot salvage " + journal.string() +
                             ": another process has it open"};
  }
  finish_replacement(journal);
  salvage_report report;
  try {
    report = copy_readable(journal, even_if_empty);
    if (report.lost + report.damaged != 0 || !report.loss_is_known) {
      report.kept = keep_damaged(journal);
    }
  } catch (const std::exception& cause) {
    // The unfinished copy could otherwise keep the disk full.
    start_replacement(journal);
    throw std::runtime_error{"cannot salvage " + journal.string() + ": " + cause.what()};
  }
  commit_replacement(journal);
  finish_replacement(journal);
  return report;
}

}  // namespace eddy::store
