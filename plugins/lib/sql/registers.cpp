#include "plugins/lib/sql/registers.hpp"

#include <array>

#include <fmt/core.h>

namespace eddy::sql {
namespace {

constexpr int jumps_if_null = 0x10;
constexpr int nulls_are_equal = 0x80;

}  // namespace

register_state argument_list(register_file& registers, int first, int count) {
  std::vector<row_source> parts(1);
  for (int i = 1; i < count; ++i) {
    if (!registers[first + i].exact) return {};
    parts.push_back(*registers[first + i].sources.begin());
  }
  register_state list;
  for (const auto& source : registers[first].sources) {
    parts.front() = source;
    if (auto all = joined(parts, ", ")) list.sources.insert(std::move(*all));
  }
  list.exact = registers[first].exact && !list.sources.empty();
  return list;
}

std::optional<row_source> jump_condition(register_file& registers, const instruction& step) {
  const auto& [opcode, p1, p2, p3, p4, p5] = step;
  static const std::map<std::string_view, std::string_view> operators{
      {"Eq", " = "}, {"Ne", " <> "}, {"Lt", " < "}, {"Le", " <= "}, {"Gt", " > "}, {"Ge", " >= "}};
  if (!registers[p1].exact) return std::nullopt;
  std::optional test = *registers[p1].sources.begin();
  bool if_null = p3 != 0;
  if (auto found = operators.find(opcode); found != operators.end() && registers[p3].exact) {
    const std::string_view identity = opcode == "Eq" ? " IS " : " IS NOT ";
    test = joined(std::array{*registers[p3].sources.begin(), *test},
                  (p5 & nulls_are_equal) != 0 ? identity : found->second);
    if_null = (p5 & jumps_if_null) != 0;
  } else if (is_one_of(opcode, "IsNull NotNull")) {
    test->expression += ' ' + opcode;
  } else if (!is_one_of(opcode, "If IfNot")) {
    return std::nullopt;
  }
  if (!test) return std::nullopt;
  return row_source{fmt::format("ifnull({}({}), {:d})", opcode == "IfNot" ? "NOT " : "",
                                test->expression, if_null),
                    test->from};
}

bool is_one_of(std::string_view word, std::string_view words) {
  for (auto at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const auto end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

}  // namespace eddy::sql
