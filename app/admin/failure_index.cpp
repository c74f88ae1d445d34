#include "app/admin/failure_index.hpp"

#include <algorithm>
#include <span>

#include <fmt/core.h>
#include <xxhash.h>

#include "app/admin/router.hpp"
#include "app/unix_time.hpp"
#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"
#include "core/value/member_of.hpp"
#include "plugins/lib/archive/record.hpp"

namespace eddy::app {
namespace {

/// Replaces each word that has a digit and is longer than a status. That covers IDs, times and
/// sizes. The server in a URL stays.
std::string cause_of(std::string_view error) {
  constexpr std::size_t longest_kept_word = 3;
  constexpr std::size_t longest_cause = 300;
  const auto in_word = [](char c) {
    return is_digit(c) || c == '-' || (ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z');
  };
  std::string cause;
  while (!error.empty() && (cause.size() < longest_cause || !utf8::starts_character(error[0]))) {
    if (cause.ends_with("://")) {
      const auto server = take_front(error, error.find_first_of("/ "));
      cause += utf8::prefix(server, longest_cause);
      if (!server.empty()) continue;
    }
    const auto length = std::ranges::find_if_not(error, in_word) - error.begin();
    const auto word = take_front(error, std::max<std::size_t>(static_cast<std::size_t>(length), 1));
    const bool varies = word.size() > longest_kept_word && std::ranges::any_of(word, is_digit);
    cause += varies ? "#" : word.substr(0, longest_cause);
  }
  return cause;
}

std::int64_t stored_at_ms(const value& summary) {
  const auto& time = member_of(summary, "stored_at");
  if (time.type() != value::kind::timestamp) {
    return std::max<std::int64_t>(archive::parse_time(time.text()).value_or(0), 0);
  }
  const auto moment = time.as_timestamp();
  return (moment.seconds * 1000) + (moment.nanoseconds / 1'000'000);
}

}  // namespace

failure_group failure_group::of(const value& summary) {
  const auto text = [&](std::string_view key) { return member_of(summary, key).text(); };
  return {std::string{text("state")}, std::string{text("pipeline")}, std::string{text("component")},
          cause_of(text("error"))};
}

std::uint64_t failure_group::id() const {
  std::uint64_t digest = 0;
  for (const auto* text : {&state, &pipeline, &component, &cause}) {
    digest = XXH3_64bits_withSeed(text->data(), text->size(), digest);
  }
  return digest;
}

failure_index::failure_index(const std::filesystem::path& data_dir)
    : journal_{store::journal_path(data_dir)}, letters_path_{dead_letter_file::path_in(data_dir)} {}

void failure_index::table::add(const value& summary, std::int64_t place, bool is_letter) {
  auto group = failure_group::of(summary);
  const auto id = group.id();
  rows.push_back({stored_at_ms(summary), place, id, is_letter});
  groups.try_emplace(id, std::move(group));
}

void failure_index::read_new_letters() {
  const dead_letter_file file{letters_path_};
  // Removing any letter moves the last one, so the rest are still there if that is.
  std::int64_t known = letters_.rows.empty() ? -1 : letters_.rows.back().place;
  if (const auto last = known >= 0 ? file.at(known) : std::nullopt;
      !last || last->id != last_letter_id_) {
    letters_ = {};
    known = -1;
  }
  file.for_each(
      [&](const dead_letter_file::letter& one) {
        if (one.offset == known) return;
        letters_.add(journal_admin::summary_of(one), one.offset, true);
        last_letter_id_ = one.id;
      },
      {}, std::max<std::int64_t>(known, 0));
}

template <class Visitor>
void failure_index::for_each(journal_admin& journal, const std::string& pipeline,
                             const Visitor& visit) {
  read_new_letters();
  table entries;
  journal.for_each_failed(
      [&](const value& summary) { entries.add(summary, summary.find("id")->as_integer(), false); });
  for (const auto* part : {&entries, &letters_}) {
    for (const auto& one : part->rows) {
      const auto& group = part->groups.at(one.group);
      if (pipeline.empty() || group.pipeline == pipeline) visit(one, group);
    }
  }
}

value failure_index::groups(const std::string& pipeline) {
  constexpr std::size_t max_listed = 200;
  struct totals {
    std::uint64_t id;
    failure_group group;
    std::int64_t oldest_ms;
    std::int64_t newest_ms;
    std::size_t count = 0;
  };
  std::vector<totals> all;
  std::unordered_map<std::uint64_t, std::size_t> positions;
  std::size_t total = 0;
  auto journal = open();
  for_each(journal, pipeline, [&](const row& one, const failure_group& group) {
    const auto [known, added] = positions.try_emplace(one.group, all.size());
    if (added) all.push_back({one.group, group, one.stored_at_ms, one.stored_at_ms});
    auto& sum = all[known->second];
    sum.oldest_ms = std::min(sum.oldest_ms, one.stored_at_ms);
    sum.newest_ms = std::max(sum.newest_ms, one.stored_at_ms);
    ++sum.count;
    ++total;
  });
  std::ranges::stable_sort(all, std::greater{}, &totals::count);
  value::array listed;
  for (const auto& one : std::span{all}.first(std::min(all.size(), max_listed))) {
    listed.emplace_back(value::object{{"id", fmt::format("{:016x}", one.id)},
                                      {"state", one.group.state},
                                      {"pipeline", one.group.pipeline},
                                      {"component", one.group.component},
                                      {"cause", text_or_null(one.group.cause)},
                                      {"count", one.count},
                                      {"oldest", timestamp_of(one.oldest_ms)},
                                      {"newest", timestamp_of(one.newest_ms)}});
  }
  const auto unlisted = all.size() - listed.size();
  return value::object{{"total", total}, {"more_groups", unlisted}, {"groups", std::move(listed)}};
}

value failure_index::entries(std::optional<std::uint64_t> group, const std::string& pipeline,
                             std::size_t skip, std::size_t limit) {
  std::vector<row> rows;
  auto journal = open();
  for_each(journal, pipeline, [&](const row& one, const failure_group& /*its_group*/) {
    if (!group || one.group == *group) rows.push_back(one);
  });
  std::ranges::sort(rows, std::greater{}, [](const row& one) {
    return std::tuple{one.stored_at_ms, one.is_letter, one.place};
  });
  const auto first = std::min(skip, rows.size());
  const auto count = std::min(limit, rows.size() - first);
  const dead_letter_file file{letters_path_};
  value::array page;
  // An entry may have been delivered or dropped since it was listed.
  for (const auto& one : std::span{rows}.subspan(first, count)) {
    if (one.is_letter) {
      if (const auto letter = file.at(one.place))
        page.push_back(journal_admin::summary_of(*letter));
    } else if (auto summary = journal.summary_of(one.place)) {
      summary->set("id", std::to_string(one.place));
      page.push_back(std::move(*summary));
    }
  }
  const auto end = first + count;
  return value::object{{"total", rows.size()},
                       {"next", end < rows.size() ? value{std::to_string(end)} : value{}},
                       {"entries", std::move(page)}};
}

}  // namespace eddy::app
