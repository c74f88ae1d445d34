#include <filesystem>
#include <set>

#include <fmt/core.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include "core/base/read_file.hpp"
#include "formats/byte_reader.hpp"
#include "formats/protobuf/wire.hpp"

namespace eddy::protobuf {
namespace {

[[noreturn]] void bad_file(const std::string& why) {
  throw formats::read_error{fault::invalid, why};
}

/// Keeps the first problem that libprotobuf reports about a file.
struct first_problem final : pb::io::ErrorCollector, pb::DescriptorPool::ErrorCollector {
  std::string text;

  void AddError(int line, pb::io::ColumnNumber column, const std::string& message) override {
    if (text.empty()) text = fmt::format(":{}:{}: {}", line + 1, column + 1, message);
  }
  void AddError(const std::string& /*file*/, const std::string& element,
                const pb::Message* /*descriptor*/, ErrorLocation /*location*/,
                const std::string& message) override {
    if (text.empty()) text = fmt::format(": {}: {}", element, message);
  }
};

/// libprotobuf's parser recurses without a limit.
bool nests_too_deeply(const std::string& text) {
  pb::io::ArrayInputStream stream{text.data(), static_cast<int>(text.size())};
  first_problem ignored;
  std::size_t depth = 0;
  for (pb::io::Tokenizer tokens{&stream, &ignored}; depth <= max_nesting && tokens.Next();) {
    const auto& token = tokens.current().text;
    if (token == "{" || token == "<") ++depth;
    if ((token == "}" || token == ">") && depth > 0) --depth;
  }
  return depth > max_nesting;
}

pb::FileDescriptorProto parse_file(const std::string& name, const std::string& text) {
  if (nests_too_deeply(text)) bad_file(name + " is nested too deeply");
  pb::io::ArrayInputStream stream{text.data(), static_cast<int>(text.size())};
  first_problem problem;
  pb::io::Tokenizer tokens{&stream, &problem};
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&problem);
  pb::FileDescriptorProto file;
  if (!parser.Parse(&tokens, &file) || !problem.text.empty()) bad_file(name + problem.text);
  file.set_name(name);
  return file;
}

/// Adds a file after those that it imports. `open` holds the files that are waiting for it.
void add_file(pb::DescriptorPool& pool, const sources& files, const std::string& name,
              std::set<std::string>& open) {
  if (pool.FindFileByName(name) != nullptr) return;
  if (!open.insert(name).second) bad_file(name + " imports itself");
  if (open.size() > max_nesting) bad_file(name + " is imported through too many files");
  const auto file = parse_file(name, files.at(name));
  for (const auto& other : file.dependency()) {
    if (files.contains(other)) {
      add_file(pool, files, other, open);
    } else if (pool.FindFileByName(other) == nullptr) {
      bad_file(fmt::format("{} imports {}, which is missing", name, other));
    }
  }
  first_problem problem;
  if (pool.BuildFileCollectingErrors(file, &problem) == nullptr) bad_file(name + problem.text);
  open.erase(name);
}

}  // namespace

result<sources> read_sources(std::span<const std::string> folders) {
  namespace fs = std::filesystem;
  sources files;
  for (const auto& folder : folders) {
    std::error_code problem;
    for (fs::recursive_directory_iterator entry{folder, problem}, end; !problem && entry != end;
         entry.increment(problem)) {
      const auto& path = entry->path();
      // A Kubernetes volume has a second copy of each file in a hidden folder.
      if (path.filename().string().starts_with('.')) entry.disable_recursion_pending();
      if (path.extension() != ".proto") continue;
      auto text = read_file(path.string());
      if (!text) return fail(std::move(text.error()));
      files.emplace(path.lexically_relative(folder).string(), std::move(*text));
    }
    if (problem) return fail(fault::invalid, fmt::format("{}: {}", folder, problem.message()));
  }
  return files;
}

result<schema> schema::compile(const sources& files) {
  // libprotobuf would write its warnings to standard error, outside eddy's log.
  const pb::LogSilencer silence;
  return formats::catching_read_errors([&] {
    auto pool = std::make_shared<pb::DescriptorPool>(pb::DescriptorPool::generated_pool());
    std::set<std::string> open;
    for (const auto& file : files) add_file(*pool, files, file.first, open);
    return schema{std::move(pool)};
  });
}

result<message_type> schema::find(const std::string& full_name) const {
  if (const auto* type = pool_->FindMessageTypeByName(full_name))
    return message_type{*pool_, *type};
  return fail(fault::invalid, "no .proto file declares the message " + full_name);
}

std::vector<message_type> schema::types_in(const std::string& file) const {
  std::vector<message_type> types;
  const auto* found = pool_->FindFileByName(file);
  for (int i = 0; found != nullptr && i < found->message_type_count(); ++i) {
    types.emplace_back(*pool_, *found->message_type(i));
  }
  return types;
}

std::vector<message_type> message_type::nested() const {
  std::vector<message_type> types;
  for (int i = 0; i < type_->nested_type_count(); ++i) {
    // Each map field has a type that the schema does not declare.
    const auto& inner = *type_->nested_type(i);
    if (inner.map_key() == nullptr) types.emplace_back(*pool_, inner);
  }
  return types;
}

}  // namespace eddy::protobuf
