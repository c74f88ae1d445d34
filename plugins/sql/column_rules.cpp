#include "plugins/sql/column_rules.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "core/utf8.hpp"

namespace eddy::sql {
namespace {

bool words_do_harm(const cell_census& cells, const column_use& use) {
  if (use.computed || use.bounded_by_number) return true;
  if (use.min_or_max) return cells.numbers > 0 || cells.numerals;
  // Beside codes, a word is one more identifier.
  return (use.sorted || use.bounded_by_text || use.equated_to_number) && cells.mostly_numbers() &&
         !cells.codes;
}

}  // namespace

void cell_census::add(std::size_t row, const cell& content) {
  const auto* text = std::get_if<std::string_view>(&content);
  if (text == nullptr) {
    if (!std::holds_alternative<std::monostate>(content)) ++numbers;
    return;
  }
  const auto count = [&](kind& seen) {
    constexpr std::size_t longest_quote = 100;
    if (!seen) seen = {0, row, std::string{utf8::prefix(*text, longest_quote)}};
    ++seen.count;
  };
  const auto bare = trim(*text);
  if (bare.empty()) return count(blanks);
  if (!converts_in_sqlite(bare)) return count(words);
  count(numerals);
  if (!codes && !read_number(bare, '.')) count(codes);
}

bool cell_census::mostly_numbers() const {
  return numbers + numerals.count >= std::max<std::size_t>(words.count, 1);
}

result<column_treatment> treatment_for(const column& subject, const cell_census& cells,
                                       const column_use& use) {
  const auto refuse = [&](const cell_census::kind& stray) {
    return fail(not_a_number(stray.row, subject.name, stray.text));
  };
  if (subject.ambiguity) return fail(*subject.ambiguity);
  if (cells.words && words_do_harm(cells, use)) return refuse(cells.words);
  column_treatment needed;
  if (cells.words) return needed;

  const bool meets_number = use.bounded_by_number || use.equated_to_number;
  const bool has_numbers = cells.mostly_numbers();
  needed.blanks_as_null =
      cells.blanks && (use.computed || use.bounded_by_number || (has_numbers && use.min_or_max));
  const bool compared = meets_number || use.bounded_by_text || use.sorted || use.min_or_max;
  if (!cells.numerals || !compared) return needed;

  if (cells.numbers > 0 || use.untyped) {
    // Only a change of type can put this right, and that would damage a code.
    if (cells.codes && (cells.numbers > 0 || meets_number)) return refuse(cells.codes);
    needed.as_numbers = !cells.codes;
  }
  if (meets_number || (use.bounded_by_text && !cells.codes)) {
    needed.order = numeral_order::value;
  } else if (!use.bounded_by_text) {
    needed.order = numeral_order::value_then_bytes;
  }
  return needed;
}

error not_a_number(std::size_t row, std::string_view column, std::string_view word) {
  return {fault::invalid, fmt::format("row {} has text where the query needs a number", row),
          fmt::format("row {}, column {:.100}: \"{:.100}\" is not a number", row, column, word)};
}

}  // namespace eddy::sql
