#include <random>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "bloblang/quoting.hpp"
#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

/// A random sum of products, its value, and how tightly its outermost operator binds.
struct formula {
  std::string source;
  std::int64_t worth = 0;
  int precedence = 3;
};

class formula_writer {
 public:
  formula next(int levels) {
    if (levels == 0 || random_() % 5 == 0) return leaf();
    const char symbol = "+-*"[random_() % 3];
    const int precedence = symbol == '*' ? 2 : 1;
    const auto left = next(levels - 1);
    const auto right = next(levels - 1);
    auto source = bracketed(left, precedence);
    source += pick({"", " "}) + symbol + pick({" ", "\n", "\r\n\t", " # note\n"});
    source += bracketed(right, precedence + 1);
    const auto worth = symbol == '*' ? left.worth * right.worth
                                     : left.worth + (symbol == '+' ? right.worth : -right.worth);
    return {source, worth, precedence};
  }

 private:
  std::string pick(std::initializer_list<const char*> options) {
    return options.begin()[random_() % options.size()];
  }

  /// Returns one of several expressions whose value is the digit.
  formula leaf() {
    const auto digit = static_cast<std::int64_t>(random_() % 10);
    const auto form = pick(
        {"{}", "this.n.{}", "n.\"{}\"", "this.n[{}]", "this.n.\n  index(index: {})", "[0, {},][-1]",
         "{{\"k\": {}}}.(k)", "(this.none | {})", "if false {{ 0 }} else {{ {} }}",
         "match 1 {{ 0 => 0, _ => {} }}", "{}.(x -> x)", R"x("""{}""".number())x"});
    return {fmt::format(fmt::runtime(form), digit), digit};
  }

  std::string bracketed(const formula& part, int needed) {
    return part.precedence < needed || random_() % 8 == 0 ? '(' + part.source + ')' : part.source;
  }

  std::mt19937 random_{1};
};

TEST(Properties, AnyFormulaHasItsValueHoweverItIsWritten) {
  formula_writer formulas;
  for (int round = 0; round < 500; ++round) {
    const auto made = formulas.next(4);
    ASSERT_EQ(run("root = " + made.source, R"({"n":[0,1,2,3,4,5,6,7,8,9]})"),
              std::to_string(made.worth))
        << made.source;
  }
}

TEST(Properties, AnyBytesSurviveAsAStringLiteral) {
  std::mt19937 random{1};
  for (int round = 0; round < 2000; ++round) {
    std::string bytes(random() % 12, '\0');
    for (auto& byte : bytes)
      byte = static_cast<char>(random() % 2 == 0 ? random() : "\"\\\n#}"[random() % 5]);
    ASSERT_EQ(run("root = " + quote(bytes)), bytes);
  }
}

TEST(Properties, AFoldGivesTheSameWhetherOrNotItIsRewritten) {
  std::mt19937 random{1};
  const std::vector<std::string> values = {"1",  "2.5",        R"("a")",           "[]",  "[1]",
                                           "{}", R"({"a":1})", R"({"a":{"b":2}})", "null"};
  for (const auto* step :
       {"T.merge(V)", "T.assign(V)", "T.append(V, 0)", "T.concat(V).concat(V)", "T + V + V",
        "if V == 1 { T } else { T + V }", "match V { 1 => T.append(0), _ => T }"}) {
    const auto fold_with = [&](std::string_view tally) {
      std::string query;
      for (const char c : std::string_view{step})
        query += c == 'T' ? std::string{tally} : c == 'V' ? "x.value" : std::string{c};
      return compiled(fmt::format(R"(this.slice(1).fold(this.0, x -> {}).catch("fails"))", query));
    };
    const auto rewritten = fold_with("x.tally");
    const auto as_written = fold_with(R"(x.get("tally"))");
    for (int round = 0; round < 300; ++round) {
      std::vector<std::string> chosen(1 + (random() % 3));
      for (auto& one : chosen) one = values[random() % values.size()];
      const message input{fmt::format("[{}]", fmt::join(chosen, ","))};
      ASSERT_EQ(to_text(rewritten.query({&input, 1}, 0).value()),
                to_text(as_written.query({&input, 1}, 0).value()))
          << step << " on " << input.body()->bytes;
    }
  }
}

}  // namespace
}  // namespace eddy::bloblang::test
