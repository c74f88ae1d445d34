#include "plugins/lib/sql/column_rules.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::sql {
namespace {

constexpr std::string_view number_advice =
    "Remove what is not part of the number, as in CAST(replace(replace(x, '$', ''), ',', '') AS "
    "REAL), or compare text with CAST(x AS TEXT)";
constexpr std::string_view boolean_advice = "Compare it as text, as in lower(x) = 'true'";

/// Returns the kind of word that would make the result wrong, or null if there is none.
const cell_stats::kind* offending_words(const cell_stats& cells, const column_use& use) {
  if (!cells.words) return nullptr;
  if (use.equated_to_boolean && cells.booleans) return &cells.booleans;
  if (use.computed || use.bounded_by_number) return &cells.words;
  const auto numbers = cells.numbers + cells.numerals.count;
  if (use.min_or_max && numbers > 0) return &cells.words;
  // In a column of codes, a word is just another identifier.
  if (cells.codes) return nullptr;
  if (use.bounded_by_text && cells.mostly_numbers()) return &cells.words;
  const bool measures =
      cells.mostly_numbers() ||
      (!cells.several_units && numbers + 2 * cells.quantities.count >= cells.words.count);
  if (!cells.quantities || !measures) return nullptr;
  if (use.min_or_max && cells.quantities.count < cells.words.count) return &cells.quantities;
  const bool ordered = use.sorted || use.min_or_max || use.bounded_by_text;
  return use.equated_to_number || (ordered && (numbers > 0 || cells.widths_differ))
             ? &cells.quantities
             : nullptr;
}

error with_advice(error cause, const cell_stats& cells, const cell_stats::kind& offending) {
  const bool is_boolean = cells.booleans && cells.booleans.text == offending.text;
  cause.sensitive =
      fmt::format("{}. {}", cause.reason(), is_boolean ? boolean_advice : number_advice);
  return cause;
}

}  // namespace

void cell_stats::add(std::size_t row, const cell& content) {
  const auto* text = std::get_if<std::string_view>(&content);
  if (text == nullptr) {
    if (!std::holds_alternative<std::monostate>(content)) ++numbers;
    return;
  }
  const auto count = [&](kind& seen) {
    constexpr std::size_t max_quoted_bytes = 100;
    if (!seen) seen = {0, row, std::string{utf8::prefix(*text, max_quoted_bytes)}};
    ++seen.count;
  };
  const auto bare = trim(*text);
  if (bare.empty()) return count(blanks);
  const auto parsed = read_quantity(bare);
  if (parsed && first) {
    widths_differ |= !parsed->width || parsed->width != first->width;
    several_units |= parsed->letters != first->letters;
  } else if (parsed) {
    first = parsed;
  }
  if (!converts_in_sqlite(bare)) {
    if (parsed) count(quantities);
    for (const auto* word : {"true", "false", "yes", "no"}) {
      if (equal_ignoring_case(bare, word)) count(booleans);
    }
    return count(words);
  }
  count(numerals);
  if (!codes && !read_number(bare, '.')) count(codes);
}

bool cell_stats::mostly_numbers() const {
  return numbers + numerals.count >= std::max<std::size_t>(words.count, 1);
}

result<column_conversion> conversion_for(const column& subject, const cell_stats& cells,
                                         const column_use& use) {
  const auto refuse = [&](const cell_stats::kind& offending) {
    return fail(
        with_advice(not_a_number(offending.row, subject.name, offending.text), cells, offending));
  };
  if (subject.ambiguity) return fail(*subject.ambiguity);
  if (const auto* offending = offending_words(cells, use)) return refuse(*offending);
  column_conversion needed;
  if (cells.words && (cells.codes || !cells.mostly_numbers())) return needed;

  const bool compared_with_number = use.bounded_by_number || use.equated_to_number;
  const bool has_numbers = cells.mostly_numbers();
  needed.blanks_as_null =
      cells.blanks && (use.computed || use.bounded_by_number || (has_numbers && use.min_or_max));
  const bool compared = compared_with_number || use.bounded_by_text || use.sorted || use.min_or_max;
  if (!cells.numerals || !compared) return needed;

  if (cells.numbers > 0 || use.untyped) {
    // Only converting to numbers can fix the comparison, and that would damage a code such as
    // `007`.
    if (cells.codes && (cells.numbers > 0 || compared_with_number)) return refuse(cells.codes);
    needed.as_numbers = !cells.codes;
  }
  if (compared_with_number || (use.bounded_by_text && !cells.codes)) {
    needed.order = numeral_order::value;
  } else if (!use.bounded_by_text) {
    needed.order = numeral_order::value_then_bytes;
  }
  return needed;
}

result<void> check_result(const result_use& subject, const cell_stats& cells) {
  const auto& use = subject.use;
  const auto cause = fmt::format("{} gives text where the query needs a number", subject.function);
  if (const auto* offending = offending_words(cells, use)) {
    const auto sensitive =
        fmt::format("{} gives \"{}\", which is not a number", subject.function, offending->text);
    return fail(with_advice({fault::invalid, cause, sensitive}, cells, *offending));
  }
  if (use.compared_with_numeral && cells.numbers > 0) {
    return fail(fault::invalid, fmt::format("{} gives a number that the query compares with text. "
                                            "Put that text in CAST(… AS NUMERIC)",
                                            subject.function));
  }
  // The modifiers of `strftime` are not known, and its values may be null without them.
  const bool unseen = subject.always_text && (subject.sources.empty() ||
                                              (subject.function == "strftime" && !cells.numerals));
  const bool compared_with_number = use.bounded_by_number || use.equated_to_number;
  const bool ordered = use.sorted || use.min_or_max || use.bounded_by_text;
  const bool misordered = unseen ? subject.unpadded
                                 : cells.numerals && cells.mostly_numbers() &&
                                       (cells.numbers > 0 || (cells.widths_differ && !cells.codes));
  if (use.untyped && ((compared_with_number && (cells.numerals || unseen)) ||
                      (use.bounded_by_number && cells.blanks) || (ordered && misordered))) {
    return fail(
        fault::invalid,
        cause + ". Put its result in CAST(… AS REAL), or in CAST(… AS TEXT) to compare text");
  }
  return {};
}

error not_a_number(std::size_t row, std::string_view column, std::string_view word) {
  return {fault::invalid, fmt::format("row {} has text where the query needs a number", row),
          fmt::format("row {}, column {:.100}: \"{:.100}\" is not a number", row, column, word)};
}

}  // namespace eddy::sql
