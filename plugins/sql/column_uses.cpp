#include "plugins/sql/column_uses.hpp"

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "core/text.hpp"

namespace eddy::sql {
namespace {

// The opcodes are described at https://sqlite.org/opcode.html.
constexpr int text_affinity = 'B';
constexpr int affinity_mask = 0x47;

/// Whether `word` is among `words`, which spaces separate.
bool among(std::string_view word, std::string_view words) {
  for (auto at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const auto end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

/// What a register or a temporary table may hold.
struct contents {
  std::set<column_id> columns;
  /// A number that is no column's value.
  bool number = false;
  /// Those of a record.
  std::vector<contents> fields;
  /// The address of the instruction that wrote it.
  std::size_t written_at = 0;

  void merge(const contents& other) {
    columns.insert(other.columns.begin(), other.columns.end());
    number |= other.number;
    written_at = std::max(written_at, other.written_at);
    fields.resize(std::max(fields.size(), other.fields.size()));
    for (std::size_t i = 0; i < other.fields.size(); ++i) fields[i].merge(other.fields[i]);
  }

  contents field(int place) const {
    return place < std::ssize(fields) ? fields[static_cast<std::size_t>(place)] : contents{};
  }
};

using register_file = std::map<int, contents>;

struct cursor {
  /// The first column of the stored table that it reads, if it reads one.
  std::optional<column_id> stored;
  /// The register whose record it reads, if it reads one.
  std::optional<int> record;
  /// The cursor whose temporary table it shares.
  std::optional<int> twin;
  /// The collation of each key.
  std::vector<std::string_view> keys;
  contents rows;
};

/// Goes through the program in the order of its addresses. What the registers hold at a forward
/// jump is added to what they hold at its target.
class program_walk {
 public:
  program_walk(std::span<const instruction> program,
               const std::function<bool(column_id)>& holds_numbers,
               const std::function<bool(int)>& parameter_is_number)
      : program_{program},
        holds_numbers_{holds_numbers},
        parameter_is_number_{parameter_is_number} {}

  std::map<column_id, column_use> run() {
    // The first instruction jumps to the constants, which are at the end.
    constants_ = static_cast<std::size_t>(program_.front().p2);
    // Later passes see what a recursive query puts back into its queue.
    const bool recursive = std::ranges::count(program_, "RowData", &instruction::opcode) > 0;
    for (int pass = 0; pass < (recursive ? 3 : 1); ++pass) {
      registers_.clear();
      arriving_.clear();
      for (at_ = constants_; at_ < program_.size(); ++at_) visit(program_[at_]);
      for (at_ = 1; at_ < constants_; ++at_) visit(program_[at_]);
    }
    return std::move(uses_);
  }

 private:
  void visit(const instruction& step) {
    if (auto arrived = arriving_.extract(at_)) {
      for (const auto& [number, held] : arrived.mapped()) registers_[number].merge(held);
    }
    move_values(step);
    compute(step);
    compare(step);
    open_cursors(step);
    use_cursors(step);
    call(step);
    branch(step);
  }

  void write(int target, contents held) {
    held.written_at = at_;
    registers_[target] = std::move(held);
  }

  void note(const contents& held, bool column_use::* use, bool typed = true) {
    for (const auto& column : held.columns) {
      uses_[column].*use = true;
      uses_[column].untyped |= !typed;
    }
  }

  bool is_number(const contents& held) const {
    return (held.number || !held.columns.empty()) &&
           std::ranges::all_of(held.columns, std::cref(holds_numbers_));
  }

  void move_values(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (among(opcode, "Integer Int64 Real Count Rowid IdxRowid NewRowid Sequence ZeroOrNull")) {
      write(p2, {.number = true});
    } else if (among(opcode, "String String8 Blob BeginSubrtn")) {
      write(p2, {});
    } else if (opcode == "Null") {
      for (int target = p2; target <= std::max(p2, p3); ++target) write(target, {});
    } else if (opcode == "Variable") {
      write(p2, parameter_is_number_(p1)
                    ? contents{.number = true}
                    : contents{.columns = {column_id{column_id::parameters, 0, p1}}});
    } else if (among(opcode, "Copy SCopy IntCopy Move")) {
      const int count = opcode == "Move" ? p3 : p3 + 1;
      for (int i = 0; i < count; ++i) write(p2 + i, registers_[p1 + i]);
    } else if (opcode == "Cast") {
      write(p1, {.number = p2 > text_affinity});
    } else if (among(opcode, "Concat VColumn")) {
      write(p3, {});
    } else if (opcode == "MakeRecord") {
      contents record;
      for (int i = 0; i < p2; ++i) record.fields.push_back(registers_[p1 + i]);
      write(p3, std::move(record));
    }
  }

  void compute(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (among(opcode,
              "Add Subtract Multiply Divide Remainder And Or BitAnd BitOr ShiftLeft ShiftRight")) {
      // This is how IN looks for nulls.
      if (opcode != "BitAnd" || (p1 != p2 && p1 != p3)) {
        note(registers_[p1], &column_use::computed);
        note(registers_[p2], &column_use::computed);
      }
      write(p3, {.number = true});
    } else if (among(opcode, "Not BitNot IsTrue If IfNot")) {
      note(registers_[p1], &column_use::computed);
      if (!among(opcode, "If IfNot")) write(p2, {.number = true});
    }
  }

  void compare(const instruction& step) {
    const bool orders = among(step.opcode, "Lt Le Gt Ge");
    if (!orders && !among(step.opcode, "Eq Ne")) return;
    const auto affinity = step.p5 & affinity_mask;
    const bool collated = step.p4.starts_with(numeral_collation);
    for (const auto& [one, other] : {std::pair{step.p1, step.p3}, std::pair{step.p3, step.p1}}) {
      const auto& against = registers_[other];
      const bool typed =
          affinity > text_affinity || (collated && (affinity == text_affinity || !against.number));
      if (orders) {
        note(registers_[one],
             is_number(against) ? &column_use::bounded_by_number : &column_use::bounded_by_text,
             typed);
      } else if (against.number && against.columns.empty()) {
        note(registers_[one], &column_use::equated_to_number, typed);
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
      cursors_[p1].twin = p2;
    } else if (among(opcode, "OpenEphemeral OpenAutoindex SorterOpen") && p4.starts_with("k(")) {
      // As in `k(2,-B,NOCASE)`, where a minus is a descending key.
      auto& keys = cursors_[p1].keys;
      keys.clear();
      for (std::string_view rest = p4; rest.find(',') != std::string_view::npos;) {
        rest.remove_prefix(rest.find(',') + 1);
        keys.push_back(rest.substr(0, rest.find(',')));
      }
    }
  }

  cursor& cursor_at(int number) { return cursors_[cursors_[number].twin.value_or(number)]; }

  static bool is_collated(std::string_view key) {
    return key.find(numeral_collation) != std::string_view::npos;
  }

  void use_cursors(const instruction& step) {
    const auto& [opcode, p1, p2, p3, p4, p5] = step;
    if (opcode == "Column") {
      const auto& from = cursor_at(p1);
      if (auto column = from.stored) {
        column->place = p2;
        write(p3, {.columns = {*column}});
      } else {
        write(p3, (from.record ? registers_[*from.record] : from.rows).field(p2));
      }
    } else if (among(opcode, "Insert IdxInsert SorterInsert")) {
      cursor_at(p1).rows.merge(registers_[p2]);
    } else if (among(opcode, "RowData SorterData")) {
      write(p2, cursor_at(p1).rows);
    } else if (among(opcode, "Sort SorterSort Last") && !sorts_into_groups()) {
      const auto& sorter = cursor_at(p1);
      int place = 0;
      for (const auto key : sorter.keys) {
        note(sorter.rows.field(place++), &column_use::sorted, is_collated(key));
      }
    } else if (among(opcode, "Found NotFound")) {
      const auto& list = cursor_at(p1);
      const auto items = list.rows.field(0);
      if (items.number && items.columns.empty() && !list.keys.empty()) {
        note(registers_[p3], &column_use::equated_to_number, is_collated(list.keys.front()));
      }
    }
  }

  /// GROUP BY goes straight on to compare each row's keys with those of the row before.
  bool sorts_into_groups() const {
    const auto rest = program_.subspan(at_ + 1);
    const auto next = std::ranges::find_if_not(
        rest, [](const instruction& step) { return among(step.opcode, "SorterData Column"); });
    return next != rest.end() && next->opcode == "Compare";
  }

  /// EXPLAIN gives no count for a function that takes any number of arguments. They are written in
  /// order, apart from constants.
  contents arguments_of(const instruction& step, std::string_view declared) {
    contents all = registers_[step.p2];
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

  void call(const instruction& step) {
    if (step.opcode == "AggValue") write(step.p3, registers_[step.p1]);
    if (step.opcode == "CollSeq") collated_ = is_collated(step.p4);
    if (step.opcode == "CollSeq" && step.p1 != 0) write(step.p1, {.number = true});
    if (!among(step.opcode, "Function PureFunc AggStep")) return;
    std::string_view declared = step.p4;
    const auto name = take_front(declared, declared.find('('));
    contents made;
    if (among(name, "min max")) {
      made = arguments_of(step, declared);
      note(made, &column_use::min_or_max, collated_ && !made.number);
    } else if (among(name, "nullif last_value first_value nth_value") ||
               (among(name, "trim ltrim rtrim") && declared == "(1)")) {
      made = registers_[step.p2];
    } else if (among(name, "sum total avg")) {
      note(registers_[step.p2], &column_use::summed);
      made.number = true;
    } else if (among(name,
                     "abs round sign ceil ceiling floor trunc mod pow power sqrt exp ln log log2 "
                     "log10 degrees radians sin cos tan asin acos atan atan2 sinh cosh tanh asinh "
                     "acosh atanh")) {
      note(arguments_of(step, declared), &column_use::computed);
      made.number = true;
    } else {
      made.number =
          among(name, "count length instr julianday unixepoch row_number rank dense_rank");
    }
    write(step.p3, std::move(made));
  }

  void branch(const instruction& step) {
    auto target = static_cast<std::size_t>(step.p2);
    if (step.opcode == "InitCoroutine") coroutine_ends_[step.p1] = target;
    if (step.opcode == "Yield") {
      // The rows of a subquery are read by the code after it.
      target = coroutine_ends_[step.p1];
    } else if (!among(step.opcode,
                      "Goto Gosub If IfNot IfPos IsNull NotNull IfNullRow Eq Ne Lt Le Gt Ge Found "
                      "NotFound SeekRowid DecrJumpZero")) {
      return;
    }
    if (target <= at_) return;
    auto& there = arriving_[target];
    for (const auto& [number, held] : registers_) there[number].merge(held);
  }

  std::span<const instruction> program_;
  const std::function<bool(column_id)>& holds_numbers_;
  const std::function<bool(int)>& parameter_is_number_;
  std::size_t at_ = 0;
  std::size_t constants_ = 0;
  /// Whether the next function compares by one of eddy's collations.
  bool collated_ = false;
  register_file registers_;
  std::map<std::size_t, register_file> arriving_;
  std::map<int, std::size_t> coroutine_ends_;
  std::map<int, cursor> cursors_;
  std::map<column_id, column_use> uses_;
};

}  // namespace

std::map<column_id, column_use> column_uses(std::span<const instruction> program,
                                            const std::function<bool(column_id)>& holds_numbers,
                                            const std::function<bool(int)>& parameter_is_number) {
  if (program.empty()) return {};
  return program_walk{program, holds_numbers, parameter_is_number}.run();
}

}  // namespace eddy::sql
