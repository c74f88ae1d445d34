#include "app/command_line.hpp"
#include "app/serve/pipeline_commands.hpp"

namespace eddy::app {

void add_pipeline(command_line& to) {
  const auto given = std::make_shared<pipeline_commands>();
  auto& group = to.add_group("pipeline", "Manage the pipelines of a running eddy serve");
  group.add_option("--admin", given->admin, "The server's admin address")
      ->envname("EDDY_ADMIN")
      ->type_name("HOST:PORT")
      ->capture_default_str();
  group.add_flag("--json", given->as_json, "Print the server's answer as it is");
  group.footer("The admin token is read from --data-dir DIR, or EDDY_DATA_DIR.");

  using action = void (pipeline_commands::*)() const;
  const auto add = [&](const char* word, const char* summary, action act) -> CLI::App& {
    const auto run = [given, &to, act] {
      given->data_dir = to.options.data_dir;
      (*given.*act)();
      return 0;
    };
    auto& command = to.add(word, summary, run, &group);
    if (act != &pipeline_commands::list) {
      command.add_option("name", given->name, "The pipeline's name")->required();
    }
    return command;
  };

  add("put", "Save a config as the draft", &pipeline_commands::put)
      .add_option("file", given->file, "A YAML or JSON file, or - for standard input")
      ->required();
  add("validate", "Check the draft", &pipeline_commands::validate);

  auto& test = add("test", "Validate the draft and run it live", &pipeline_commands::test);
  test.add_option("--payload", given->file, "The message, or - for standard input")
      ->type_name("FILE")
      ->required();
  test.add_option("--api-key", given->api_key, "An API user's client secret")
      ->envname("EDDY_API_KEY")
      ->type_name("SECRET");
  test.add_option("-H,--header", given->headers, "A header to send; with no value, one to omit")
      ->type_name("'NAME: VALUE'")
      ->allow_extra_args(false);
  test.add_option("--path", given->path, "The path and query to call, if not the first input's");
  test.add_option("--timeout", given->timeout, "How long the draft may take")
      ->type_name("DURATION")
      ->capture_default_str();

  add("publish", "Swap in the tested draft", &pipeline_commands::publish);
  add("rollback", "Swap in the version before the published one", &pipeline_commands::rollback);
  add("restart", "Start the published version afresh", &pipeline_commands::restart);
  add("url", "Print the URL that callers use", &pipeline_commands::url);
  add("logs", "Print its tests, changes, warnings and errors", &pipeline_commands::logs);
  add("list", "Print every pipeline's state", &pipeline_commands::list);
  add("delete", "Remove a pipeline; its journalled work goes on", &pipeline_commands::remove);
}

}  // namespace eddy::app
