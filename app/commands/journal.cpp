#include <iostream>

#include "app/command_line.hpp"
#include "app/journal_admin.hpp"

namespace eddy::app {
namespace {

struct journal_flags {
  std::filesystem::path file;
  journal_admin::selection chosen;
  std::int64_t shown_id = 0;
  std::string to;
  bool as_json = false;
};

void add_selection(CLI::App& command, journal_admin::selection& chosen) {
  command.add_option("id", chosen.ids, "Entries, by the IDs that `list` shows");
  auto* all = command.add_flag("--all", chosen.all, "Every entry that `list` shows");
  command.add_option("--component", chosen.component, "Only those of this component")->needs(all);
}

void erase_dropped(const std::filesystem::path& file) {
  try {
    store::journal_file{file}.erase_removed();
  } catch (const std::exception& cause) {
    throw std::runtime_error{
        std::string{"the text of dropped entries stays in the file until a later drop succeeds: "} +
        cause.what()};
  }
}

}  // namespace

void add_journal(command_line& to) {
  const auto flags = std::make_shared<journal_flags>();
  auto& group = to.add_group("journal", "Manage entries that are set aside, also while eddy runs");
  group.add_option("--file", flags->file, "The journal of a `buffer: sqlite` that has a path");
  const auto add = [&](const char* name, const char* summary, auto act) -> CLI::App& {
    const auto run = [flags, act, &options = to.options] {
      if (flags->file.empty()) flags->file = store::journal_path(options.data_dir);
      journal_admin admin{flags->file};
      act(admin, *flags);
      return 0;
    };
    return to.add(name, summary, run, &group);
  };

  add("list", "List the entries that are set aside, or that no component claims",
      [](journal_admin& admin, const journal_flags& given) {
        admin.list(given.as_json, std::cout);
      })
      .add_flag("--json", flags->as_json, "One JSON object a line");
  add("show", "Print an entry with its messages, as JSON",
      [](journal_admin& admin, const journal_flags& given) {
        admin.show(given.shown_id, std::cout);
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
        erase_dropped(given.file);
      });
  add_selection(drop, flags->chosen);
}

}  // namespace eddy::app
