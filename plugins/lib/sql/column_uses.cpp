#include "plugins/lib/sql/column_uses.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "plugins/lib/sql/numbers.hpp"
#include "plugins/lib/sql/registers.hpp"

namespace eddy::sql {
namespace {

// The opcodes are described at https://sqlite.org/opcode.html.
constexpr int text_affinity = 'B';
constexpr int affinity_mask = 0x47;

/// What is known about one of the program's cursors.
struct cursor {
  /// If the cursor reads a stored table, that table's first column.
  std::optional<column_id> stored;
  /// If the cursor reads `json_each` or `json_tree`, that name and the call's arguments.
  std::string_view function;
  register_state arguments;
  /// If the cursor reads a record from a register, that register.
  std::optional<int> record;
  /// If the cursor shares another cursor's temporary table, that other cursor.
  std::optional<int> duplicate_of;
  /// The collation of each key.
  std::vector<std::string_view> keys;
  register_state rows;
};

/// A data-flow analysis of the bytecode, in address order. At a forward jump, the state of the
/// registers is merged into their state at the target.
class program_analyser {
 public:
  program_analyser(std::span<const instruction> program, const program_inputs& inputs)
      : program_{program}, inputs_{inputs} {}

  query_uses run() {
    // The first instruction jumps to the constants, which are at the end.
    constants_ = static_cast<std::size_t>(program_.front().p2);
    // Later passes see what a recursive query puts back into its queue.
    const bool recursive = std::ranges::count(program_, "RowData", &instruction::opcode) > 0;
    for (int pass = 0; pass < (recursive ? 3 : 1); ++pass) {
      registers_.clear();
      registers_at_target_.clear();
      conditions_at_target_.clear();
      for (at_ = constants_; at_ < program_.size(); ++at_) visit(program_[at_]);
      for (at_ = 1; at_ < constants_; ++at_) visit(program_[at_]);
    }
    return std::move(uses_);
  }

 private:
  void visit(const instruction& step) {
    if (auto arrived = registers_at_target_.extract(at_)) {
      for (const auto& [number, held] : arrived.mapped()) registers_[number].merge(held);
    }
    if (auto arrived = conditions_at_target_.extract(at_)) {
      if (at_ > 0 && program_[at_ - 1].opcode == "Goto") conditions_ = arrived.mapped();
      intersect(conditions_, arrived.mapped());
    }
    move_values(step);
    compute(step);
    compare(step);
    open_cursors(step);
    use_cursors(step);
    read_json(step);
    call(step);
    branch(step);
  }

  void write(int target, register_state held) {
    held.written_at = at_;
    registers_[target] = std::move(held);
  }

  /// Adds `source` to `held`, restricted to the rows that reach the current instruction.
  register_state from(row_source source, register_state held = {}) const {
    for (const auto& condition : conditions_) {
      if (source.covers(condition)) source.where.insert(condition.expression);
    }
    held.sources.insert(std::move(source));
    held.exact = held.sources.size() == 1;
    return held;
  }

  void record_use(const register_state& held, bool column_use::* use, bool typed = true) {
    const auto mark = [&](column_use& known) {
      known.*use = true;
      known.untyped |= !typed;
    };
    for (const auto& column : held.columns) mark(uses_.columns[column]);
    for (const auto address : held.results) mark(uses_.results[address].use);
  }

  void follow_result(register_state& made, std::string_view function, bool always_text) {
    auto& known = uses_.results[at_];
    known.function = function;
    known.always_text = always_text;
    known.sources = made.sources;
    made.results = {at_};
    undecided_.push_back(at_);
  }

  bool is_number(const register_state& held) const {
    return (held.number || !held.columns.empty()) &&
           std::ranges::all_of(held.columns, std::cref(inputs_.holds_numbers));
  }

  void move_values(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (is_one_of(opcode, "Integer Int64 Real")) {
      write(p2, from({opcode == "Integer" ? std::to_string(p1) : p4}, {.number = true}));
    } else if (is_one_of(opcode, "Count Rowid IdxRowid NewRowid Sequence ZeroOrNull")) {
      write(p2, {.number = true});
    } else if (opcode == "String8") {
      write(p2, from({sql_quoted(p4, '\'')}, {.numeral = converts_in_sqlite(p4)}));
    } else if (is_one_of(opcode, "String Blob BeginSubrtn")) {
      write(p2, {});
    } else if (opcode == "Null") {
      for (int target = p2; target <= std::max(p2, p3); ++target) write(target, {});
    } else if (opcode == "Variable") {
      write(p2, from({fmt::format("?{}", p1)},
                     inputs_.parameter_is_number(p1)
                         ? register_state{.number = true}
                         : register_state{.columns = {column_id{column_id::parameters, 0, p1}},
                                          .numeral = inputs_.parameter_is_numeral(p1)}));
    } else if (is_one_of(opcode, "Copy SCopy IntCopy Move")) {
      const int count = opcode == "Move" ? p3 : p3 + 1;
      for (int i = 0; i < count; ++i) write(p2 + i, registers_[p1 + i]);
    } else if (opcode == "Cast") {
      write(p1, {.number = p2 > text_affinity});
    } else if (opcode == "Concat") {
      write(p3, {});
    } else if (opcode == "MakeRecord") {
      register_state record;
      for (int i = 0; i < p2; ++i) record.fields.push_back(registers_[p1 + i]);
      write(p3, std::move(record));
    }
  }

  void compute(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (is_one_of(
            opcode,
            "Add Subtract Multiply Divide Remainder And Or BitAnd BitOr ShiftLeft ShiftRight")) {
      // IN uses a BitAnd with a repeated register to test for nulls, which is not arithmetic.
      if (opcode != "BitAnd" || (p1 != p2 && p1 != p3)) {
        record_use(registers_[p1], &column_use::computed);
        record_use(registers_[p2], &column_use::computed);
      }
      write(p3, {.number = true});
    } else if (is_one_of(opcode, "Not BitNot IsTrue If IfNot")) {
      record_use(registers_[p1], &column_use::computed);
      if (!is_one_of(opcode, "If IfNot")) write(p2, {.number = true});
    }
  }

  void compare(const instruction& step) {
    const bool orders = is_one_of(step.opcode, "Lt Le Gt Ge");
    if (!orders && !is_one_of(step.opcode, "Eq Ne")) return;
    const auto affinity = step.p5 & affinity_mask;
    const bool collated = step.p4.starts_with(numeral_collation);
    for (const auto& [one, other] : {std::pair{step.p1, step.p3}, std::pair{step.p3, step.p1}}) {
      const auto& against = registers_[other];
      const bool typed =
          affinity > text_affinity || (collated && (affinity == text_affinity || !against.number));
      if (against.numeral && !against.number && affinity < text_affinity) {
        record_use(registers_[one], &column_use::compared_with_numeral);
      }
      if (orders) {
        record_use(
            registers_[one],
            is_number(against) ? &column_use::bounded_by_number : &column_use::bounded_by_text,
            typed);
      } else if (against.number && against.columns.empty()) {
        record_use(registers_[one], &column_use::equated_to_number, typed);
        if (against.is("0") || against.is("1"))
          record_use(registers_[one], &column_use::equated_to_boolean);
      }
    }
  }

  void open_cursors(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (opcode == "OpenRead") {
      cursors_[p1].stored = column_id{p3, p2};
    } else if (opcode == "OpenPseudo") {
      cursors_[p1].record = p2;
    } else if (opcode == "OpenDup") {
      cursors_[p1].duplicate_of = p2;
    } else if (is_one_of(opcode, "OpenEphemeral OpenAutoindex SorterOpen") &&
               p4.starts_with("k(")) {
      // As in `k(2,-B,NOCASE)`, where a minus is a descending key.
      auto& keys = cursors_[p1].keys;
      keys.clear();
      for (std::string_view rest = p4; rest.find(',') != std::string_view::npos;) {
        rest.remove_prefix(rest.find(',') + 1);
        keys.push_back(rest.substr(0, rest.find(',')));
      }
    }
  }

  cursor& cursor_at(int number) { return cursors_[cursors_[number].duplicate_of.value_or(number)]; }

  static bool is_collated(std::string_view key) {
    return key.find(numeral_collation) != std::string_view::npos;
  }

  void use_cursors(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (opcode == "Column") {
      const auto& read = cursor_at(p1);
      if (auto column = read.stored) {
        column->position = p2;
        const auto [table, name] = inputs_.names(*column);
        write(p3, from({fmt::format("t{}.{}", p1, sql_quoted(name)),
                        {fmt::format("{} AS t{}", sql_quoted(table), p1)}},
                       {.columns = {*column}}));
      } else {
        auto field = (read.record ? registers_[*read.record] : read.rows).field(p2);
        field.exact = false;
        write(p3, std::move(field));
      }
    } else if (is_one_of(opcode, "Insert IdxInsert SorterInsert")) {
      cursor_at(p1).rows.merge(registers_[p2]);
    } else if (is_one_of(opcode, "RowData SorterData")) {
      write(p2, cursor_at(p1).rows);
    } else if (is_one_of(opcode, "Sort SorterSort Last") && !sorts_into_groups()) {
      const auto& sorter = cursor_at(p1);
      int position = 0;
      for (const auto key : sorter.keys) {
        record_use(sorter.rows.field(position++), &column_use::sorted, is_collated(key));
      }
    } else if (is_one_of(opcode, "Found NotFound")) {
      const auto& list = cursor_at(p1);
      const auto items = list.rows.field(0);
      if (items.number && items.columns.empty() && !list.keys.empty()) {
        record_use(registers_[p3], &column_use::equated_to_number, is_collated(list.keys.front()));
      }
    }
  }

  void read_json(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (opcode == "VOpen") {
      cursors_[p1].function = p4 == inputs_.json_tree ? "json_tree" : "json_each";
    } else if (opcode == "VFilter") {
      cursors_[p1].arguments =
          argument_list(registers_, p3 + 2, registers_[p3 + 1].is("2") ? 2 : 1);
    } else if (opcode == "VColumn") {
      constexpr std::array names{"key",    "value",   "type", "atom", "id",
                                 "parent", "fullkey", "path", "json", "root"};
      const auto& read = cursors_[p1];
      register_state made;
      for (auto source : p2 < std::ssize(names) ? read.arguments.sources : std::set<row_source>{}) {
        source.from.push_back(fmt::format("{}({}) AS t{}", read.function, source.expression, p1));
        source.expression = fmt::format("t{}.{}", p1, names.at(static_cast<std::size_t>(p2)));
        made = from(std::move(source), std::move(made));
      }
      made.exact &= read.arguments.exact;
      follow_result(made, read.function, false);
      write(p3, std::move(made));
    }
  }

  /// Whether this sort is for GROUP BY, which next compares each row's keys with the last row's.
  bool sorts_into_groups() const {
    const auto rest = program_.subspan(at_ + 1);
    const auto next = std::ranges::find_if_not(
        rest, [](const instruction& step) { return is_one_of(step.opcode, "SorterData Column"); });
    return next != rest.end() && next->opcode == "Compare";
  }

  /// Returns the merged state of a call's arguments. EXPLAIN gives no count for a variadic
  /// function, so this relies on the arguments, except constants, being written in order.
  register_state arguments_of(const instruction& step, std::string_view declared) {
    register_state all = registers_[step.p2];
    if (step.opcode == "AggStep" || declared == "(1)") return all;
    all.merge(registers_[step.p2 + 1]);
    std::size_t latest = 0;
    for (int number = step.p2; declared == "(-1)" && registers_.contains(number); ++number) {
      const auto& next = registers_[number];
      if (next.written_at >= constants_) continue;
      if (next.written_at <= latest) break;
      latest = next.written_at;
      all.merge(next);
    }
    return all;
  }

  /// Marks the arguments that a constant printf format prints as numbers. Returns the number of
  /// arguments, including the format.
  int formatted_arguments(int first) {
    if (!registers_[first].exact) return 1;
    const std::string_view format = registers_[first].sources.begin()->expression;
    int count = 1;
    bool unpadded = false;
    for (auto at = format.find('%'); at != std::string_view::npos; at = format.find('%', at + 1)) {
      const auto end = format.find_first_not_of("-+ #!,.*0123456789l", at + 1);
      if (end == std::string_view::npos) break;
      count += static_cast<int>(std::ranges::count(format.substr(at, end - at), '*'));
      const auto flags = format.substr(at, end - at);
      at = end;
      if (is_one_of(format.substr(at, 1), "d i u f e E g G x X o r")) {
        record_use(registers_[first + count], &column_use::computed);
        unpadded = flags.find_first_of("0123456789*") >= flags.find('.');
      }
      if (format[at] != '%') ++count;
    }
    uses_.results[at_].unpadded = unpadded && count == 2;
    return count;
  }

  void trace_call(const instruction& step, std::string_view name, std::string_view declared,
                  register_state& made) {
    const bool formats = is_one_of(name, "printf format");
    const bool dates = is_one_of(name, "date time datetime strftime");
    int count = declared[1] - '0';
    if (formats) {
      count = formatted_arguments(step.p2);
    } else if (declared == "(-1)") {
      // Further paths and the modifiers of a date are left out.
      count = is_one_of(name, "json_extract strftime") ? 2 : static_cast<int>(dates);
    }
    const auto arguments = count > 0 ? argument_list(registers_, step.p2, count) : register_state{};
    made.sources.clear();
    for (auto source : arguments.sources) {
      source.expression = fmt::format("{}({})", sql_quoted(name), source.expression);
      made = from(std::move(source), std::move(made));
    }
    made.exact = arguments.exact && !dates;
    const bool text = formats || dates ||
                      is_one_of(name, "trim ltrim rtrim replace substr substring lower upper ->");
    if (text || is_one_of(name, "->> json_extract")) follow_result(made, name, text);
  }

  void call(const instruction& step) {
    if (step.opcode == "AggValue") write(step.p3, registers_[step.p1]);
    if (step.opcode == "CollSeq") collated_ = is_collated(step.p4);
    if (step.opcode == "CollSeq" && step.p1 != 0) write(step.p1, {.number = true});
    if (!is_one_of(step.opcode, "Function PureFunc AggStep")) return;
    std::string_view declared = step.p4;
    const auto name = take_front(declared, declared.find('('));
    register_state made;
    if (is_one_of(name, "min max")) {
      made = arguments_of(step, declared);
      record_use(made, &column_use::min_or_max, collated_ && !made.number);
    } else if (is_one_of(name, "nullif last_value first_value nth_value") ||
               (is_one_of(name, "trim ltrim rtrim") && declared == "(1)")) {
      made = registers_[step.p2];
    } else if (is_one_of(name, "sum total avg")) {
      record_use(registers_[step.p2], &column_use::summed);
      made.number = true;
    } else if (is_one_of(
                   name,
                   "abs round sign ceil ceiling floor trunc mod pow power sqrt exp ln log log2 "
                   "log10 degrees radians sin cos tan asin acos atan atan2 sinh cosh tanh asinh "
                   "acosh atanh")) {
      record_use(arguments_of(step, declared), &column_use::computed);
      made.number = true;
    } else {
      made.number =
          is_one_of(name, "count length instr julianday unixepoch row_number rank dense_rank");
    }
    made.exact = false;
    if (step.opcode != "AggStep" && !is_one_of(name, "min max nullif"))
      trace_call(step, name, declared, made);
    write(step.p3, std::move(made));
  }

  static void intersect(std::set<row_source>& conditions, const std::set<row_source>& others) {
    std::erase_if(conditions, [&](const row_source& one) { return !others.contains(one); });
  }

  /// Whether text from a function could make this comparison wrong.
  bool misreads_text(const instruction& step) {
    if (!is_one_of(step.opcode, "Eq Ne Lt Le Gt Ge")) return false;
    auto both = registers_[step.p1];
    both.merge(registers_[step.p3]);
    return !both.results.empty() &&
           (both.number || both.numeral || !is_one_of(step.opcode, "Eq Ne"));
  }

  /// In `f(a) > 5 AND b = 'x'`, the rows that the second test drops do not matter to the first.
  void narrow_undecided(const row_source& condition) {
    for (const auto address : undecided_) {
      auto& sources = uses_.results[address].sources;
      for (auto source : std::exchange(sources, {})) {
        if (source.covers(condition)) source.where.insert(condition.expression);
        sources.insert(std::move(source));
      }
    }
  }

  void split_conditions(const instruction& step, std::size_t target) {
    auto taken = conditions_;
    if (target >= program_.size() || !is_one_of(program_[target].opcode, "Next VNext"))
      undecided_.clear();
    if (auto condition = jump_condition(registers_, step)) {
      taken.insert(*condition);
      condition->expression.insert(0, "NOT ");
      if (!misreads_text(step)) narrow_undecided(*condition);
      conditions_.insert(std::move(*condition));
    }
    intersect(conditions_at_target_.try_emplace(target, taken).first->second, taken);
  }

  void branch(const instruction& step) {
    auto target = static_cast<std::size_t>(step.p2);
    if (is_one_of(step.opcode, "Next Prev VNext SorterNext Return EndCoroutine"))
      conditions_.clear();
    if (is_one_of(step.opcode, "ResultRow AggStep MakeRecord Yield Next VNext Return"))
      undecided_.clear();
    if (step.opcode == "InitCoroutine") coroutine_ends_[step.p1] = target;
    if (step.opcode == "Yield") {
      // The rows of a subquery are read by the code after it.
      target = coroutine_ends_[step.p1];
    } else if (!is_one_of(
                   step.opcode,
                   "Goto Gosub If IfNot IfPos IsNull NotNull IfNullRow Eq Ne Lt Le Gt Ge Found "
                   "NotFound SeekRowid DecrJumpZero")) {
      return;
    }
    if (target <= at_) return;
    split_conditions(step, target);
    auto& there = registers_at_target_[target];
    for (const auto& [number, held] : registers_) there[number].merge(held);
  }

  std::span<const instruction> program_;
  const program_inputs& inputs_;
  std::size_t at_ = 0;
  std::size_t constants_ = 0;
  /// Whether the next function compares with one of eddy's collations.
  bool collated_ = false;
  register_file registers_;
  std::map<std::size_t, register_file> registers_at_target_;
  std::map<int, std::size_t> coroutine_ends_;
  std::map<int, cursor> cursors_;
  /// The conditions that hold for every row that reaches the current instruction.
  std::set<row_source> conditions_;
  std::map<std::size_t, std::set<row_source>> conditions_at_target_;
  /// The function results of the current row that only conditions have used so far.
  std::vector<std::size_t> undecided_;
  query_uses uses_;
};

}  // namespace

query_uses column_uses(std::span<const instruction> program, const program_inputs& inputs) {
  if (program.empty()) return {};
  return program_analyser{program, inputs}.run();
}

}  // namespace eddy::sql
