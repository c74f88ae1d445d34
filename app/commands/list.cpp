#include <algorithm>
#include <iostream>
#include <set>

#include <fmt/format.h>

#include "app/command_line.hpp"
#include "app/config/component_kinds.hpp"
#include "app/config/config_schema.hpp"
#include "app/config/reference.hpp"
#include "bloblang/library.hpp"
#include "bloblang/reference.hpp"
#include "core/base/text.hpp"
#include "core/value/json.hpp"

namespace eddy::app {
namespace {

struct list_flags {
  std::vector<std::string> kinds;
  std::string format;
};

struct name_list {
  std::string_view title;
  std::set<std::string_view> names;

  /// Returns the title as it is typed on the command line, such as "rate-limits".
  std::string key() const {
    auto text = ascii_lower(title);
    std::ranges::replace(text, ' ', '-');
    return text;
  }
};

std::vector<name_list> all_name_lists() {
  std::vector<name_list> lists;
  for (const auto& kind : component_kinds()) {
    auto& list = lists.emplace_back(name_list{kind.title});
    for (const auto* declared : kind.components) list.names.insert(declared->name);
  }
  for (const bool methods : {false, true}) {
    auto& list = lists.emplace_back(name_list{methods ? "Bloblang methods" : "Bloblang functions"});
    for (const auto& one : bloblang::library::standard().all()) {
      if (one.is_method() == methods && !one.has(bloblang::trait::unlisted)) {
        list.names.insert(one.name);
      }
    }
  }
  return lists;
}

std::vector<name_list> chosen_name_lists(const std::vector<std::string>& kinds) {
  auto lists = all_name_lists();
  if (kinds.empty()) return lists;
  std::vector<std::string> keys(lists.size());
  std::ranges::transform(lists, keys.begin(), &name_list::key);
  for (const auto& kind : kinds) {
    if (std::ranges::find(keys, kind) != keys.end()) continue;
    const std::vector<std::string_view> known{keys.begin(), keys.end()};
    throw std::invalid_argument{config::unknown_name("kind", kind, known)};
  }
  std::erase_if(lists, [&](auto& list) { return std::ranges::count(kinds, list.key()) == 0; });
  return lists;
}

std::string names_as_text(const std::vector<name_list>& lists) {
  std::string text;
  for (const auto& list : lists) {
    text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", list.title);
    for (const auto name : list.names) text += fmt::format("  - {}\n", name);
  }
  return text;
}

std::string names_as_json(const std::vector<name_list>& lists) {
  value::object all;
  for (const auto& list : lists) {
    all.emplace_back(list.key(), value::array(list.names.begin(), list.names.end()));
  }
  return json::write(all) + '\n';
}

std::string listing(const list_flags& flags) {
  const auto& format = flags.format;
  if (format == "json") return names_as_json(chosen_name_lists(flags.kinds));
  if (format == "text" || (format.empty() && !flags.kinds.empty())) {
    return names_as_text(chosen_name_lists(flags.kinds));
  }
  if (!flags.kinds.empty()) {
    throw std::invalid_argument{"--format " + format + " is one whole, and takes no kinds"};
  }
  if (format == "json-schema") return json::write(config_schema()) + '\n';
  return format == "bloblang" ? bloblang::reference() : reference();
}

}  // namespace

void add_list(command_line& to) {
  const auto flags = std::make_shared<list_flags>();
  auto& command = to.add("list", "Print every component and field, or the names of some", [flags] {
    std::cout << listing(*flags);
    return 0;
  });
  command.add_option("kind", flags->kinds,
                     "Only the names of inputs, buffers, processors, outputs, caches, rate-limits, "
                     "bloblang-functions or bloblang-methods");
  command
      .add_option("--format", flags->format,
                  "markdown: the config reference; bloblang: that of functions and methods; "
                  "json-schema: for editors; text, json: names")
      ->check(CLI::IsMember({"markdown", "bloblang", "json-schema", "text", "json"}));
}

}  // namespace eddy::app
