#include <algorithm>
#include <filesystem>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/base/confined_path.hpp"
#include "core/base/read_file.hpp"
#include "core/value/json.hpp"

namespace eddy::bloblang {
namespace {

result<std::filesystem::path> locate_file(const call& c, const std::filesystem::path& folder) {
  if (c.source() == operand_source::config) return folder / c.text(0);
  // `filepath_join` may have resolved a `..` away. Treat the path as if it still had one.
  const auto path = c.run().joined_parent_step ? ".." : c.text(0);
  return confine_path(folder, path, c.run().current_metadata().policy().file_roots);
}

outcome read_from(const call& c, const std::filesystem::path& folder) {
  if (c.text(0).find('\0') != std::string_view::npos) return c.fail("the path has a NUL in it");
  c.run().require_worker();
  const auto path = locate_file(c, folder);
  if (!path) {
    auto refused = c.fail(path.error().summary);
    refused.kind = path.error().kind;
    return refused;
  }
  const auto contents = read_file(*path);
  if (contents) return value::bytes(*contents);
  // The path may have come from the message.
  auto failure = c.fail(contents.error().kind == fault::too_large ? "the file is larger than 16 MiB"
                                                                  : "the file cannot be read");
  failure.sensitive = contents.error().reason();
  return failure;
}

outcome read_json_file(call& c) {
  auto contents = read_from(c, c.folder());
  if (contents.failed()) return contents;
  c.run().spend_on(*contents);
  auto document =
      json::parse(contents->text(), c.run().bounds().max_json_depth, {.keep_numerals = false});
  return document ? outcome{std::move(*document)} : c.fail(document.error().summary);
}

outcome join_path(call& c) {
  std::string joined;
  for (const auto& step : c.items()) {
    if (!step.is_text()) return c.fail_type(type::text, step);
    if (!step.text().empty()) joined.append(step.text()).append("/");
  }
  if (joined.empty()) return joined;
  c.run().spend(joined.size());
  const std::filesystem::path steps{joined};
  if (c.source() != operand_source::config && std::ranges::find(steps, "..") != steps.end()) {
    c.run().joined_parent_step = true;
  }
  auto normal = steps.lexically_normal().string();
  if (normal.size() > 1 && normal.ends_with('/')) normal.pop_back();
  return normal;
}

}  // namespace

void add_files(library& to) {
  const parameter no_cache{"no_cache", type::boolean, false};

  to.topic("Environment");
  to.function("file",
              "The bytes of a file of up to 16 MiB. A constant path is read once, at load, unless "
              "`no_cache` is set. One that is computed from a message has no `..`, and stays under "
              "the working directory or `file_roots`.")
      .takes("path", type::text)
      .takes(no_cache)
      .is(trait::reads_file, trait::asks_source)
      .runs([](call& c) { return read_from(c, {}); });
  to.function("file_rel",
              "As `file`, but in an imported mapping the path starts at that file's folder.")
      .takes("path", type::text)
      .takes(no_cache)
      .is(trait::reads_file, trait::asks_source)
      .runs([](call& c) { return read_from(c, c.folder()); });
  to.function("file_rel_json", "As `file_rel`, parsed as JSON.")
      .takes("path", type::text)
      .is(trait::reads_file, trait::asks_source)
      .runs(read_json_file);

  to.topic("Strings");
  to.method("filepath_join", type::array, "The strings as one path, with `.` and `..` worked out.")
      .is(trait::asks_source)
      .runs(join_path);
  to.method("filepath_split", type::text,
            "A path's folder, with its last slash, and the name after it.")
      .runs([](call& c) -> outcome {
        const auto name = c.text().rfind('/') + 1;
        return value::array{c.text().substr(0, name), c.text().substr(name)};
      });
}

}  // namespace eddy::bloblang
