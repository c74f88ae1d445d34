#include "plugins/lib/sql/column_rules.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/utf8.hpp"

namespace eddy::sql {
namespace {

constexpr std::string_view number_remedy =
    "Remove what is not part of the number, as in CAST(replace(replace(x, '$', ''), ',', '') AS "
    "REAL), or compare text with CAST(x AS TEXT)";
constexpr std::string_view truth_remedy = "Compare it as text, as in lower(x) = 'true'";

/// The words that would make the result wrong, if any would.
const cell_census::kind* harmful_words(const cell_census& cells, const column_use& use) {
  if (!cells.words) return nullptr;
  if (use.equated_to_truth && cells.truths) return &cells.truths;
  if (use.computed || use.bounded_by_number) return &cells.words;
  const auto numbers = cells.numbers + cells.numerals.count;
  if (use.min_or_max && numbers > 0) return &cells.words;
  // Beside codes, a word is one more identifier.
  if (cells.codes) return nullptr;
  if (use.bounded_by_text && cells.mostly_numbers()) return &cells.words;
  const bool measures =
      cells.mostly_numbers() ||
      (!cells.several_units && numbers + 2 * cells.quantities.count >= cells.words.count);
  if (!cells.quantities || !measures) return nullptr;
  if (use.min_or_max && cells.quantities.count < cells.words.count) return &cells.quantities;
  const bool ordered = use.sorted || use.min_or_max || use.bounded_by_text;
  return use.equated_to_number || (ordered && (numbers > 0 || cells.uneven)) ? &cells.quantities
                                                                             : nullptr;
}

error with_remedy(error cause, const cell_census& cells, const cell_census::kind& stray) {
  const bool truth = cells.truths && cells.truths.text == stray.text;
  cause.sensitive = fmt::format("{}. {}", cause.reason(), truth ? truth_remedy : number_remedy);
  return cause;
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
  const auto spelled = read_quantity(bare);
  if (spelled && first) {
    uneven |= !spelled->width || spelled->width != first->width;
    several_units |= spelled->letters != first->letters;
  } else if (spelled) {
    first = spelled;
  }
  if (!converts_in_sqlite(bare)) {
    if (spelled) count(quantities);
    for (const auto* word : {"true", "false", "yes", "no"}) {
      if (equal_ignoring_case(bare, word)) count(truths);
    }
    return count(words);
  }
  count(numerals);
  if (!codes && !read_number(bare, '.')) count(codes);
}

bool cell_census::mostly_numbers() const {
  return numbers + numerals.count >= std::max<std::size_t>(words.count, 1);
}

result<column_treatment> treatment_for(const column& subject, const cell_census& cells,
                                       const column_use& use) {
  const auto refuse = [&](const cell_census::kind& stray) {
    return fail(with_remedy(not_a_number(stray.row, subject.name, stray.text), cells, stray));
  };
  if (subject.ambiguity) return fail(*subject.ambiguity);
  if (const auto* stray = harmful_words(cells, use)) return refuse(*stray);
  column_treatment needed;
  if (cells.words && (cells.codes || !cells.mostly_numbers())) return needed;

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

result<void> check_result(const result_use& subject, const cell_census& cells) {
  const auto& use = subject.use;
  const auto cause = fmt::format("{} gives text where the query needs a number", subject.function);
  if (const auto* stray = harmful_words(cells, use)) {
    const auto sensitive =
        fmt::format("{} gives \"{}\", which is not a number", subject.function, stray->text);
    return fail(with_remedy({fault::invalid, cause, sensitive}, cells, *stray));
  }
  if (use.meets_numeral && cells.numbers > 0) {
    return fail(fault::invalid, fmt::format("{} gives a number that the query compares with text. "
                                            "Put that text in CAST(… AS NUMERIC)",
                                            subject.function));
  }
  // The modifiers of `strftime` are not known, and its values may be null without them.
  const bool unseen = subject.always_text && (subject.sources.empty() ||
                                              (subject.function == "strftime" && !cells.numerals));
  const bool meets_number = use.bounded_by_number || use.equated_to_number;
  const bool ordered = use.sorted || use.min_or_max || use.bounded_by_text;
  const bool misordered = unseen ? subject.unpadded
                                 : cells.numerals && cells.mostly_numbers() &&
                                       (cells.numbers > 0 || (cells.uneven && !cells.codes));
  if (use.untyped && ((meets_number && (cells.numerals || unseen)) ||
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
