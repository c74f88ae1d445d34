#include <map>
#include <ranges>

#include <fmt/format.h>

#include "app/archive/erase.hpp"
#include "app/archive/exports.hpp"
#include "app/archive/listing.hpp"
#include "app/archive/statistics.hpp"
#include "app/archive/terminal.hpp"
#include "app/command_line.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/archive/shipping_marks.hpp"

namespace eddy::app {
namespace {

struct archive_flags : selection_flags {
  bool as_json = false;
  std::string format = "jsonl";
  std::vector<std::string> endpoints;
};

/// How to print a series of records.
struct layout {
  std::string (*each)(const archive::record&);
  std::string start;
  std::string_view between;
  std::string_view end;
};

int print_records(const selection_flags& flags, const run_options& options, const layout& how) {
  selection chosen{flags, options};
  print_now(how.start);
  std::size_t count = 0;
  for (auto some = chosen.next(); !some.empty(); some = chosen.next()) {
    std::string text;
    for (const auto& one : some) text.append(count++ != 0 ? how.between : "").append(how.each(one));
    print_now(text);
  }
  print_now(how.end);
  chosen.report_problems();
  if (count == 0) std::fputs("No record matches.\n", stderr);
  return 0;
}

int search_archive(const archive_flags& flags, const run_options& options) {
  return print_records(flags, options,
                       flags.as_json ? layout{json_line} : layout{table_row, table_heading()});
}

int export_archive(const archive_flags& flags, const run_options& options) {
  if (flags.format == "har")
    return print_records(flags, options, {har_entry, har_start(), ",", har_end});
  return print_records(flags, options, {flags.format == "curl" ? curl_command : json_line});
}

int show_record(archive_flags flags, const run_options& options) {
  constexpr std::size_t max_candidates = 5;
  // CLI11 gives every word to the first positional that takes several.
  if (flags.sources.size() < 2) throw std::invalid_argument{"show needs a source, and then an ID"};
  flags.id = flags.sources.back();
  flags.sources.pop_back();
  selection chosen{flags, options};
  std::map<std::string, std::string> by_id;
  for (auto some = chosen.next(); !some.empty() && by_id.size() <= max_candidates;
       some = chosen.next()) {
    for (const auto& one : some) {
      auto& text = by_id[std::string{one.id()}];
      if (!flags.as_json && !text.empty()) text += '\n';
      text += flags.as_json ? json_line(one) : describe_record(one);
    }
  }
  chosen.report_problems();
  if (by_id.empty()) throw std::runtime_error{"no record has this ID"};
  const auto exact = by_id.find(flags.id);
  if (exact == by_id.end() && by_id.size() > 1) {
    std::string names;
    for (const auto& [id, text] : by_id | std::views::take(max_candidates))
      names += "\n  " + one_line(id, 64);
    throw std::runtime_error{"several IDs have this part, among them:" + names};
  }
  print_now((exact != by_id.end() ? exact : by_id.begin())->second);
  return 0;
}

int print_statistics(const archive_flags& flags, const run_options& options) {
  selection chosen{flags, options};
  statistics totals{flags.endpoints};
  for (auto some = chosen.next(); !some.empty(); some = chosen.next()) {
    for (const auto& one : some) totals.add(one);
  }
  print_now(flags.as_json ? std::move(totals).json_lines() : std::move(totals).table());
  chosen.report_problems();
  return 0;
}

int erase_from_archive(const archive_flags& flags, const run_options& /*options*/) {
  const auto done = erase_records(flags.sources, filter{flags});
  print_now(fmt::format("Records erased: {}\n", done.erased));
  for (const std::filesystem::path folder : flags.sources) {
    if (!exists(folder / archive::shipping_marks::subfolder)) continue;
    fmt::print(stderr,
               "{} is shipped to S3. Its file_archive ships the changed segments again, but "
               "segments that are only in the bucket keep their records.\n",
               folder.native());
  }
  done.unfinished.report("Unfinished blocks that a crash left, removed unread");
  done.unchecked.report("Kept because --where failed");
  done.unreadable.report("Unreadable, and kept");
  return done.unreadable.count() + done.unchecked.count() == 0 ? 0 : 1;
}

}  // namespace

void add_archive(command_line& to) {
  const auto flags = std::make_shared<archive_flags>();
  auto& group = to.add_group("archive", "Search, export and summarise archived exchanges");
  const auto add = [&](const char* name, const char* summary, auto act) -> CLI::App& {
    return to.add(name, summary, [flags, act, &to] { return act(*flags, to.options); }, &group);
  };
  const auto add_method = [&](CLI::App& command) {
    command.add_option("--method", flags->methods, "Only these methods")
        ->type_name("LIST")
        ->delimiter(',')
        ->allow_extra_args(false);
  };
  const auto add_reader = [&](const char* name, const char* summary, auto act) -> CLI::App& {
    auto& command = add(name, summary, act);
    flags->add_to(command);
    add_method(command);
    return command;
  };

  auto& search = add_reader("search", "List the records that match", search_archive);
  search.add_flag("--json", flags->as_json, "Whole records, one on each line");
  search.add_flag("-f,--follow", flags->follow, "Wait for new records")->excludes("--until");

  auto& show = add_reader("show", "Print one request and its response", show_record);
  show.get_option("sources")->description("The sources, and then the record's ID or a part of it");
  show.add_flag("--json", flags->as_json, "The record as it is stored");

  add_reader("export", "Print the records that match for another tool", export_archive)
      .add_option("--format", flags->format, "An HTTP Archive, shell commands or JSON Lines")
      ->check(CLI::IsMember({"har", "curl", "jsonl"}))
      ->capture_default_str();

  auto& stats =
      add_reader("stats", "Print counts, errors and latency for each endpoint", print_statistics);
  stats.add_flag("--json", flags->as_json, "One JSON object for each endpoint");
  stats.add_option("--endpoint", flags->endpoints, "Group paths, as in '/users/{name}'")
      ->type_name("PATTERN")
      ->allow_extra_args(false);

  auto& erase =
      add("erase", "Remove the records that match from a folder, for good", erase_from_archive);
  erase.add_option("folders", flags->sources, "The folders of a file_archive")->required();
  flags->filter_flags::add_to(erase);
  add_method(erase);
  erase.get_option("--where")->required();
}

}  // namespace eddy::app
