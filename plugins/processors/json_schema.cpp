#include "formats/json_schema.hpp"

#include <filesystem>

#include "core/base/read_file.hpp"
#include "core/plugin/lint.hpp"
#include "core/plugin/processor.hpp"
#include "core/plugin/registry.hpp"
#include "plugins/lib/content/each_message.hpp"

namespace eddy::processors {
namespace {

struct schema_check final : plugin::processor {
  std::string text;
  std::string location;

  static void describe(plugin::spec<schema_check>& spec) {
    spec.name("json_schema")
        .summary(
            "Marks a message as errored if it does not match a [JSON Schema](json-schema.md). "
            "Unless the error is caught, the caller gets a 400 that names each problem. Patterns "
            "are RE2. A `$ref` may name another file, but nothing is fetched over the network.");
    spec.field("schema", &schema_check::text, "The schema, as a string of JSON.");
    spec.field("schema_path", &schema_check::location,
               "A file that holds the schema, with or without `file://`. It is read at start.");
    spec.require("", "needs schema or schema_path",
                 [](const schema_check& self) { return !self.text.empty() || self.in_file(); });
    spec.require("schema_path", "eddy does not fetch schemas: save it as a file, and name that",
                 [](const schema_check& self) { return !self.is_remote(); });
    spec.warn("schema_path", "there is no such file, so the pipeline will not start",
              [](const schema_check& self) { return self.is_remote() || !self.lacks_file(); });
    spec.check("schema", [](const schema_check& self) {
      return self.in_file() ? std::nullopt : self.problem();
    });
    spec.check("schema_path", [](const schema_check& self) {
      return !self.in_file() || self.lacks_file() ? std::nullopt : self.problem();
    });
    spec.example({.config = R"({schema: '{"required": ["id"]}'})",
                  .input = R"({"id":7})",
                  .output = R"({"id":7})"});
  }

  void post_parse(const plugin::parse_state& /*config*/) { compiled_ = compile(); }

  void lint(const plugin::graph_node& here, plugin::lint_context& found) const override {
    if (!compiled_ || !*compiled_) return;
    for (const auto& text : (*compiled_)->warnings()) found.warning(here, text);
  }

  void open(const plugin::host& /*here*/) override {
    if (!*compiled_) throw std::runtime_error{compiled_->error().reason()};
  }

  plugin::processor_traits traits() const override { return {.per_message = true}; }

  future<result<void>> process(delivery& job, const plugin::host& here) override {
    return content::convert_each(
        job, here, heavy(job.messages), [this](const message& one, batch& out) {
          return one.json()
              .and_then([this](const value* document) { return (*compiled_)->validate(*document); })
              .map([&] { out.push_back(one); });
        });
  }

 private:
  bool in_file() const { return !location.empty(); }
  bool is_remote() const {
    return location.starts_with("http://") || location.starts_with("https://");
  }

  std::string path() const {
    constexpr std::string_view scheme = "file://";
    return location.substr(location.starts_with(scheme) ? scheme.size() : 0);
  }

  bool lacks_file() const {
    std::error_code ignored;
    return in_file() && !std::filesystem::exists(path(), ignored);
  }

  result<json_schema::schema> compile() const {
    if (!in_file()) return json_schema::schema::parse(text, json_schema::in_file("(inline)"));
    return read_file(path()).and_then([this](const std::string& content) {
      return json_schema::schema::parse(content, json_schema::in_file(path()));
    });
  }

  std::optional<std::string> problem() const {
    if (text.empty() && !in_file()) return std::nullopt;
    const auto tried = compile();
    return tried ? std::nullopt : std::optional{tried.error().reason()};
  }

  std::optional<result<json_schema::schema>> compiled_;
};

}  // namespace

void add_json_schema(plugin::registry& registry) { registry.add<schema_check>(); }

}  // namespace eddy::processors
