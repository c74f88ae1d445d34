#include <algorithm>
#include <filesystem>
#include <iostream>

#include <fmt/core.h>

#include "app/command_line.hpp"
#include "app/mapping_flag.hpp"
#include "bloblang/mapping.hpp"
#include "core/base/read_file.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::app {
namespace {

struct blobl_flags {
  std::string mapping;
  std::string file;
  bool raw = false;
  bool pretty = false;
  std::size_t max_line_bytes = limits{}.max_body_bytes;
};

bloblang::mapping mapping_to_run(const blobl_flags& flags) {
  if (flags.file.empty()) return compile_or_explain(flags.mapping, "mapping");
  const auto text = read_text_file(flags.file);
  if (!text) throw std::invalid_argument{text.error().summary};
  // Imports in the file are relative to the file's folder.
  const auto working_folder = std::filesystem::current_path();
  std::filesystem::current_path(std::filesystem::path{flags.file}.parent_path() / ".");
  auto compiled = compile_or_explain(*text, flags.file);
  std::filesystem::current_path(working_folder);
  return compiled;
}

/// Returns a message in which `this` is the raw bytes, like `content()`.
message raw_message(std::string bytes) {
  message raw{std::move(bytes)};
  raw.read_as(value::bytes(raw.body()->bytes));
  return raw;
}

result<std::string> map_line(const bloblang::mapping& mapping, std::string line,
                             const blobl_flags& flags) {
  static const auto indent =
      bloblang::mapping::compile(R"(root = this.format_json(indent: "  ", escape_html: false))");
  const auto input = flags.raw ? raw_message(std::move(line)) : message{std::move(line)};
  const auto mapped = mapping.apply({&input, 1}, 0);
  if (!mapped) return fail(mapped.error());
  if (!*mapped) return "";
  const auto& output = **mapped;
  const bool is_json = output.rewritten ? !output.content_type().empty() : !flags.raw;
  if (flags.pretty && is_json) {
    if (const auto text = indent.value().query({&output, 1}, 0)) return std::string{text->text()};
  }
  return output.body()->bytes;
}

/// Reads a line from standard input, without its line break. Returns nullopt at the end of input.
std::optional<std::string> next_input_line(std::size_t number, std::size_t max_bytes) {
  constexpr auto end = std::char_traits<char>::eof();
  auto& input = *std::cin.rdbuf();
  // Flush the results before a read that may block.
  if (input.in_avail() <= 0) std::cout.flush();
  if (input.sgetc() == end) return std::nullopt;
  std::string line;
  for (auto c = input.sbumpc(); c != end && c != '\n'; c = input.sbumpc()) {
    if (line.size() == max_bytes) {
      throw std::invalid_argument{fmt::format(
          "input line {} is longer than {} bytes; see --max-token-length", number, max_bytes)};
    }
    line += static_cast<char>(c);
  }
  if (line.ends_with('\r')) line.pop_back();
  if (number == 1) return std::string{utf8::without_bom(line)};
  return line;
}

int map_lines(const blobl_flags& flags) {
  if (flags.mapping.empty() == flags.file.empty()) {
    throw std::invalid_argument{"give either a mapping or -f FILE, as in: eddy blobl 'this.name'"};
  }
  const auto mapping = mapping_to_run(flags);
  std::ios::sync_with_stdio(false);
  for (std::size_t number = 1; std::cout; ++number) {
    auto line = next_input_line(number, flags.max_line_bytes);
    if (!line) break;
    if (const auto mapped = map_line(mapping, std::move(*line), flags)) {
      std::cout << *mapped << '\n';
    } else {
      std::cerr << fmt::format("input line {}: {}\n", number, mapped.error().reason());
    }
  }
  if (!std::cout.flush()) throw std::runtime_error{"cannot write to standard output"};
  return 0;
}

}  // namespace

void add_blobl(command_line& to) {
  const auto flags = std::make_shared<blobl_flags>();
  auto& command = to.add("blobl", "Run a Bloblang mapping on each line of standard input",
                         [flags] { return map_lines(*flags); });
  command.add_option("mapping", flags->mapping, "The mapping, as in 'root.id = this.user.id'");
  command.add_option("-f,--file", flags->file, "A file that holds the mapping")->type_name("FILE");
  command.add_flag("-r,--raw", flags->raw, "Take lines as they are, and not as JSON");
  command.add_flag("-p,--pretty", flags->pretty, "Indent results that are JSON");
  command.add_option("--max-token-length", flags->max_line_bytes, "The longest line, in bytes")
      ->capture_default_str()
      ->check(CLI::PositiveNumber);
}

}  // namespace eddy::app
