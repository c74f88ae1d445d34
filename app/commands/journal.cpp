#include <iostream>

#include "app/command_line.hpp"
#include "app/journal_admin.hpp"
#include "core/value/json.hpp"
#include "store/damage.hpp"
#include "store/journal_locks.hpp"
#include "store/journal_salvage.hpp"

namespace eddy::app {
namespace {

struct journal_flags {
  std::filesystem::path file;
  std::filesystem::path dead_letters;
  journal_admin::selection chosen;
  std::string shown_id;
  std::string to;
  bool as_json = false;
};

std::vector<CLI::Option*> add_filters(CLI::App& command, journal_admin::selection& chosen) {
  return {
      command.add_option("--component", chosen.component, "Only those of this component"),
      command.add_option("--state", chosen.state, "Only those in this state")
          ->check(CLI::IsMember({"waiting", "retrying", "set_aside", "unclaimed", "dead_letter"}))};
}

void add_selection(CLI::App& command, journal_admin::selection& chosen) {
  command.add_option("id", chosen.ids, "Entries, by the IDs that `list` shows");
  auto* all = command.add_flag("--all", chosen.all,
                               "Every entry that eddy no longer tries, or all those in --state");
  for (auto* filter : add_filters(command, chosen)) filter->needs(all);
}

void require_journal(const std::filesystem::path& file) {
  if (store::journal_exists(file)) return;
  throw std::runtime_error{"there is no journal at " + file.string() + "; see --data-dir"};
}

int check_journal(const journal_flags& given) {
  require_journal(given.file);
  std::vector<std::string> problems;
  try {
    problems = store::journal_file{given.file}.check();
  } catch (const std::exception& cause) {
    if (!store::is_damage(cause)) throw;
    problems.emplace_back(cause.what());
  }
  for (const auto& problem : problems) std::cout << problem << '\n';
  std::cout << (problems.empty() ? "The journal is intact.\n"
                                 : "The journal is damaged; see `eddy journal salvage`.\n");
  return problems.empty() ? 0 : 1;
}

int salvage_journal(const journal_flags& given) {
  require_journal(given.file);
  const auto lock = store::try_lock_delivery(given.file);
  if (!lock) throw std::runtime_error{"stop the eddy that is using " + given.file.string()};
  const auto report = store::salvage(given.file, true);
  std::cout << "Entries intact: " << report.intact
            << "\nEntries damaged, and set aside: " << report.damaged
            << "\nEntries lost: " << report.lost << (report.loss_is_known ? "\n" : " or more\n");
  if (!report.kept.empty())
    std::cout << "The damaged file is kept as " << report.kept.string() << '\n';
  return 0;
}

}  // namespace

void add_journal(command_line& to) {
  const auto flags = std::make_shared<journal_flags>();
  auto& group = to.add_group("journal", "Manage stored messages, also while eddy runs");
  group.add_option("--file", flags->file, "The journal of a `buffer: sqlite` that has a path");
  const auto add_for_file = [&](const char* name, const char* summary, auto act) -> CLI::App& {
    const auto run = [flags, act, &options = to.options] {
      if (flags->file.empty()) {
        flags->file = store::journal_path(options.data_dir);
        flags->dead_letters = dead_letter_file::path_in(options.data_dir);
      }
      return act(*flags);
    };
    return to.add(name, summary, run, &group);
  };
  const auto add = [&](const char* name, const char* summary, auto act) -> CLI::App& {
    return add_for_file(name, summary, [act](const journal_flags& given) {
      try {
        if (!std::filesystem::exists(given.dead_letters)) require_journal(given.file);
        journal_admin admin{given.file, given.dead_letters};
        act(admin, given);
      } catch (const std::exception& cause) {
        if (!store::is_damage(cause)) throw;
        throw std::runtime_error{cause.what() + std::string{"; see `eddy journal salvage`"}};
      }
      return 0;
    });
  };

  auto& list = add("list", "List dead letters, and the entries that have failed or are unclaimed",
                   [](journal_admin& admin, const journal_flags& given) {
                     admin.list(given.chosen, given.as_json, std::cout);
                   });
  list.add_flag("--json", flags->as_json, "One JSON object a line");
  list.add_flag("--all", flags->chosen.all, "Also the entries that only wait");
  add_filters(list, flags->chosen);
  add("show", "Print an entry with its messages, as JSON",
      [](journal_admin& admin, const journal_flags& given) {
        std::cout << json::write(admin.describe(given.shown_id)) << '\n';
      })
      .add_option("id", flags->shown_id, "As `list` shows it")
      ->required();
  auto& retry = add("retry", "Have entries delivered again",
                    [](journal_admin& admin, const journal_flags& given) {
                      const auto count = admin.retry(given.chosen, given.to);
                      std::cout << "Entries to be delivered again: " << count << '\n';
                    });
  add_selection(retry, flags->chosen);
  retry.add_option("--to", flags->to, "Pass them to this component, or PIPELINE/COMPONENT");
  auto& drop =
      add("drop", "Delete entries for good", [](journal_admin& admin, const journal_flags& given) {
        const auto count = admin.drop(given.chosen);
        std::cout << "Entries dropped: " << count << '\n';
        admin.erase_dropped();
      });
  add_selection(drop, flags->chosen);
  add_for_file("check", "Read the whole journal, and exit with 1 if it is damaged", check_journal);
  add_for_file("salvage", "Rebuild a damaged journal from all that can be read", salvage_journal);
}

}  // namespace eddy::app
