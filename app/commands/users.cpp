#include <algorithm>
#include <iostream>

#include <fmt/core.h>

#include "app/command_line.hpp"
#include "core/value/json.hpp"
#include "plugins/lib/users/user_files.hpp"

namespace eddy::app {
namespace {

struct user_arguments {
  std::string name;
  bool as_json = false;
};

void show_login(const user_arguments& given, const users::client_credentials& fresh) {
  if (given.as_json) {
    std::cout << json::write(value::object{{"name", given.name},
                                           {"client_id", fresh.client_id},
                                           {"client_secret", fresh.client_secret}})
              << '\n';
  } else {
    std::cout << "client_id: " << fresh.client_id << "\nclient_secret: " << fresh.client_secret
              << '\n';
  }
  if (!std::cout.flush()) {
    throw std::runtime_error{"could not print the secret; for another, run: eddy users rotate " +
                             given.name};
  }
  if (!given.as_json) std::cerr << "Keep the secret now: only its hash is stored.\n";
}

void show_users_as_json(const std::vector<users::user>& all) {
  value::array entries;
  for (const auto& one : all) {
    entries.emplace_back(value::object{{"name", one.name},
                                       {"client_id", one.client_id},
                                       {"created", one.created},
                                       {"secret_created", one.secret_created}});
  }
  std::cout << json::write(std::move(entries)) << '\n';
}

void show_users(const std::vector<users::user>& all) {
  const users::user heading{.name = "NAME",
                            .client_id = "CLIENT_ID",
                            .created = "CREATED",
                            .secret_created = "SECRET_CREATED"};
  auto width = heading.name.size();
  for (const auto& one : all) width = std::max(width, one.name.size());
  const auto show = [width](const users::user& one) {
    std::cout << fmt::format("{:{}}  {:24}  {:24}  {}\n", one.name, width, one.client_id,
                             one.created, one.secret_created);
  };
  show(heading);
  std::ranges::for_each(all, show);
}

}  // namespace

void add_users(command_line& to) {
  auto& group = to.add_group("users", "Manage the API users who may call webhooks");
  const auto given = std::make_shared<user_arguments>();
  const auto command = [&](const char* name, const char* summary, auto act) {
    const auto run = [given, act, &to] {
      act(users::user_files{to.options.data_dir}, *given);
      return 0;
    };
    return &to.add(name, summary, run, &group);
  };
  auto* add =
      command("add", "Create a user, and print its client ID and secret once",
              [](const auto& files, auto& args) { show_login(args, files.add(args.name)); });
  auto* list = command("list", "Print the users", [](const auto& files, auto& args) {
    (args.as_json ? show_users_as_json : show_users)(files.list());
  });
  auto* rotate =
      command("rotate", "Replace a user's secret, and end its tokens",
              [](const auto& files, auto& args) { show_login(args, files.rotate(args.name)); });
  auto* revoke = command("revoke", "Remove a user, and end its tokens",
                         [](const auto& files, auto& args) { files.revoke(args.name); });
  for (auto* one : {add, rotate, revoke}) {
    one->add_option("name", given->name, "The user's name")->required();
  }
  for (auto* one : {add, list, rotate}) one->add_flag("--json", given->as_json, "Print JSON");
}

}  // namespace eddy::app
