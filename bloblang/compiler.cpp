#include "bloblang/compiler.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include "bloblang/owned_keys.hpp"
#include "bloblang/parser.hpp"
#include "bloblang/query_compiler.hpp"
#include "bloblang/statements.hpp"
#include "core/base/read_file.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::bloblang {
namespace {

/// Returns the keys of every object literal in a query.
std::vector<std::string> literal_keys(const syntax::node& query) {
  std::vector<std::string> keys;
  for (std::size_t i = 0; i < query.children.size(); ++i) {
    const auto& child = query.children[i];
    if (query.shape == syntax::form::object && i % 2 == 0 && child.literal.is_string()) {
      keys.emplace_back(child.literal.text());
    }
    std::ranges::move(literal_keys(child), std::back_inserter(keys));
  }
  return keys;
}

namespace fs = std::filesystem;
using syntax::action;
using syntax::statement;

/// The text of a mapping or of a file that it imports.
class source_text {
 public:
  source_text(std::string_view text, fs::path folder) : text_{text}, folder_{std::move(folder)} {
    for (auto at = text.find('\n'); at != std::string_view::npos; at = text.find('\n', at + 1)) {
      line_ends_.push_back(at);
    }
  }

  std::string_view text() const { return text_; }
  /// The folder that its imports are relative to.
  const fs::path& folder() const { return folder_; }

  std::size_t line_of(std::size_t offset) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(line_ends_, offset) -
                                    line_ends_.begin() + 1);
  }

 private:
  std::string_view text_;
  fs::path folder_;
  std::vector<std::size_t> line_ends_;
};

class routine_compiler {
 public:
  routine_compiler(compilation& shared, const source_text& source, query_compiler::subject subject)
      : shared_{shared},
        source_{source},
        queries_{shared, subject},
        in_map_{subject == query_compiler::subject::map_argument} {}

  routine compile(std::span<const statement> statements) {
    shared_.folder = source_.folder();
    auto body = compile_block(statements);
    return {std::move(body), queries_.variable_count()};
  }

 private:
  block compile_block(std::span<const statement> statements) {
    block compiled;
    for (const auto& one : statements) {
      compiled.statements.push_back({source_.line_of(one.offset), compile_statement(one)});
    }
    return compiled;
  }

  expression_ptr compile_statement(const statement& one) {
    switch (one.does) {
      case action::assign:
        return make_root_assignment(one.path, queries_.compile(one.query));
      case action::let: {
        auto query = queries_.compile(one.query);
        queries_.record_assignment(one.name, one.query);
        return make_variable_assignment(queries_.declare_variable(one.name), std::move(query));
      }
      case action::set_metadata:
      case action::replace_metadata:
        if (in_map_) throw syntax_error{one.offset, "a map cannot assign metadata"};
        if (one.does == action::set_metadata) shared_.keys.set.push_back(one.name);
        return one.does == action::set_metadata
                   ? make_metadata_assignment(one.name, queries_.compile(one.query))
                   : make_metadata_replacement(queries_.compile_operand(one.query),
                                               literal_keys(one.query), keys_removed_by(one.query));
      case action::choose:
        return compile_choice(one);
      case action::from:
        throw syntax_error{one.offset, "`from` must be the whole mapping"};
      default:
        throw syntax_error{one.offset, "`map` and `import` cannot be inside a block"};
    }
  }

  expression_ptr compile_choice(const statement& choice) {
    std::vector<guarded_block> branches;
    branches.reserve(choice.branches.size());
    for (const auto& [condition, body] : choice.branches) {
      branches.push_back(
          {condition ? queries_.compile_operand(*condition) : operand{make_constant(true)},
           compile_block(body)});
    }
    return make_choice(std::move(branches));
  }

  compilation& shared_;
  const source_text& source_;
  query_compiler queries_;
  bool in_map_;
};

class program_compiler {
 public:
  program compile(std::string_view source, trust author) && {
    shared_.trusted = author == trust::full;
    shared_.sandboxed = author == trust::sandboxed;
    compiled_.main = compile_source({source, {}});
    compiled_.reads_body = shared_.reads_body || names_part_key(source);
    compiled_.reads_error = shared_.reads_error;
    compiled_.has_state = shared_.has_state;
    compiled_.keys = std::move(shared_.keys);
    for (const auto& [name, offset] : shared_.applied_maps) {
      if (!compiled_.maps.contains(name)) {
        throw syntax_error{offset, fmt::format("there is no map named `{}`", name)};
      }
    }
    return std::move(compiled_);
  }

 private:
  /// Adds the maps of `source` to the program. Returns its other statements, compiled.
  routine compile_source(const source_text& source) {
    auto statements = parse_mapping(source.text());
    if (statements.size() == 1 && statements.front().does == action::from) {
      return compile_file(source, statements.front());
    }
    std::vector<statement> rest;
    for (auto& one : statements) {
      if (one.does == action::define_map) {
        define_map(source, one);
      } else if (one.does == action::import) {
        import_maps(source, one);
      } else {
        rest.push_back(std::move(one));
      }
    }
    find_owned_keys(rest, shared_.keys);
    using enum query_compiler::subject;
    const bool has_message = shared_.trusted || shared_.sandboxed;
    return routine_compiler{shared_, source, has_message ? body : map_argument}.compile(rest);
  }

  void define_map(const source_text& source, const statement& definition) {
    auto map = routine_compiler{shared_, source, query_compiler::subject::map_argument}.compile(
        definition.branches.front().body);
    if (!compiled_.maps.emplace(definition.name, std::move(map)).second) {
      throw syntax_error{definition.offset,
                         fmt::format("there is already a map named `{}`", definition.name)};
    }
  }

  void import_maps(const source_text& source, const statement& import) {
    const auto known = compiled_.maps.size();
    compile_file(source, import);
    if (compiled_.maps.size() == known) {
      throw syntax_error{import.offset, fmt::format("{} has no maps to import", import.name)};
    }
  }

  /// Errors in the file are reported at the statement that imports it.
  routine compile_file(const source_text& importer, const statement& import) {
    if (shared_.sandboxed) throw syntax_error{import.offset, "a mapping cannot import here"};
    if (!shared_.trusted) throw syntax_error{import.offset, "a dynamic mapping cannot import"};
    const auto place = importer.folder() / import.name;
    const auto contents = read_text_file(place);
    if (!contents) throw syntax_error{import.offset, contents.error().summary};
    std::error_code unresolved;
    const auto file = fs::canonical(place, unresolved);
    if (std::ranges::find(open_files_, file) != open_files_.end()) {
      throw syntax_error{import.offset, fmt::format("{} imports itself", import.name)};
    }
    shared_.keys.imported += *contents;
    const auto text = utf8::without_bom(*contents);
    const source_text source{text, place.parent_path()};

    try {
      const auto applied_before = shared_.applied_maps.size();
      open_files_.push_back(file);
      auto body = compile_source(source);
      open_files_.pop_back();
      for (auto& [name, offset] : std::span{shared_.applied_maps}.subspan(applied_before)) {
        offset = import.offset;
      }
      return body;
    } catch (const syntax_error& inside) {
      throw syntax_error{import.offset, fmt::format("{}, {}", import.name, locate(inside, text))};
    }
  }

  program compiled_;
  compilation shared_;
  std::vector<fs::path> open_files_;
};

}  // namespace

program compile_program(std::string_view source, trust author) {
  return program_compiler{}.compile(source, author);
}

std::string locate(const syntax_error& problem, std::string_view source) {
  const auto before = source.substr(0, problem.offset);
  return fmt::format(
      "line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
      std::ranges::count_if(before.substr(before.rfind('\n') + 1), utf8::starts_character) + 1,
      problem.message);
}

}  // namespace eddy::bloblang
