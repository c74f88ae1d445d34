#include "app/admin/handlers.hpp"
#include "app/admin/text_position.hpp"
#include "app/admin/worker.hpp"
#include "app/sandbox.hpp"
#include "bloblang/mapping.hpp"
#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/config/source_text.hpp"
#include "core/config/units.hpp"

namespace eddy::app {
namespace {

std::string bounded_text(const value& asked, std::string_view key, std::size_t most) {
  auto text = text_member(asked, key);
  if (text.size() <= most) return text;
  throw admin_error{admin_error::too_large,
                    concatenate({key, ": it is larger than ", config::format_size(most)})};
}

value compile_problem(const bloblang::syntax_error& problem, const config::source_text& source) {
  const auto offset = std::min(problem.offset, source.text().find_last_not_of(" \t\n") + 1);
  const auto where = source.position_of(offset);
  return value::object{{"stage", "compile"},
                       {"message", problem.message},
                       {"line", where.line},
                       {"column", character_column(source.line_at(offset), where.column)}};
}

/// An error has its line only in its text.
value run_problem(std::string_view reason) {
  constexpr std::string_view marker = "(line ";
  value line;
  if (const auto start = reason.find(marker); start != std::string_view::npos) {
    const auto rest = reason.substr(start + marker.size());
    if (const auto number = number_from<unsigned>(rest.substr(0, rest.find(')')))) line = *number;
  }
  return value::object{{"stage", "run"}, {"message", reason}, {"line", line}, {"column", value{}}};
}

value try_mapping(const value& asked) {
  const config::source_text source{bounded_text(asked, "mapping", std::size_t{64} << 10U)};
  message input{bounded_text(asked, "input", std::size_t{1} << 20U), sandbox_metadata()};
  for (auto& [key, content] : text_map_member(asked, "metadata")) {
    input.meta.set(std::move(key), content);
  }

  value reply{value::object{{"output", value{}},
                            {"output_encoding", value{}},
                            {"metadata", value::object{}},
                            {"deleted", false},
                            {"error", value{}}}};
  const auto compiled = bloblang::mapping::compile_sandboxed(source.text());
  if (!compiled) {
    reply.set("error", compile_problem(compiled.error(), source));
    return reply;
  }
  const auto mapped = compiled->apply({&input, 1}, 0);
  if (!mapped) {
    reply.set("error", run_problem(mapped.error().reason()));
  } else if (!*mapped) {
    reply.set("deleted", true);
  } else {
    const auto& bytes = (*mapped)->body()->bytes;
    const bool is_text = is_utf8(bytes);
    reply.set("output", is_text ? value{bytes} : value::bytes(bytes));
    if (!is_text) reply.set("output_encoding", "base64");
    value::object keys;
    for (const auto& entry : (*mapped)->meta.entries()) keys.emplace_back(entry.key, entry.content);
    reply.set("metadata", std::move(keys));
  }
  return reply;
}

}  // namespace

void add_playground_routes(admin_router& router, const admin_host& host) {
  router.add("POST", "/v1/playground",
             [worker = std::make_shared<admin_worker>(host.runner.loop())](const admin_call& call) {
               return worker->run([&call] { return try_mapping(call.json()); });
             });
}

}  // namespace eddy::app
