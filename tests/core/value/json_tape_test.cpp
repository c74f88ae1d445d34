#include "core/value/json_tape.hpp"

#include <random>
#include <thread>

#include <gmock/gmock.h>

#include "core/message/metadata.hpp"
#include "core/value/json.hpp"

namespace eddy {
namespace {

/// Makes JSON as people and programs write it: with white space, needless escapes and repeated
/// keys.
class document_maker {
 public:
  explicit document_maker(unsigned seed) : random_{seed} {}

  std::string object(int levels) {
    return joined('{', '}', below(7),
                  [&] { return blank() + key() + blank() + ':' + any(levels); });
  }

  /// Replaces a few bytes, at any place.
  std::string damaged(std::string text) {
    using namespace std::string_literals;
    return text.replace(
        below(text.size()), below(3),
        one_of({"",  " ", "\"", "\\",   ",",    ":",  "]",  "[",    "}",   "{",     "-",  "e",
                ".", "0", "x",  "\xff", "\xc3", "\n", "\f", "\x1a", "\0"s, "\\u12", "\\q"}));
  }

 private:
  std::size_t below(std::size_t end) { return random_() % end; }
  std::string one_of(const std::vector<std::string>& choices) {
    return choices[below(choices.size())];
  }
  std::string blank() { return below(4) != 0 ? "" : one_of({" ", "\r\n", "\t "}); }

  template <class Maker>
  std::string joined(char open, char close, std::size_t count, Maker part) {
    std::string text{open};
    for (std::size_t i = 0; i < count; ++i) text += (i != 0 ? "," : "") + part();
    return text + blank() + close;
  }

  std::string key() {
    return '"' +
           one_of({"", "a", "\\u0061", "a\\u0000", "b", "é", "z", "created_at", "created_by",
                   "created_", R"(say \":\\)", "\u2028"}) +
           '"';
  }

  std::string text() {
    std::string content;
    for (auto left = below(5); left > 0; --left) {
      content += below(400) == 0
                     ? one_of({"\\ud83d", "\\udc00"})
                     : one_of({"plain words ", "\\\"", "\\\\", "\\/", "\\n", "\\u00e9", "é",
                               "\\ud83d\\ude00", "\u2029", "\\u2028", "—", "<", "\x7f"});
    }
    return '"' + content + '"';
  }

  std::string any(int levels) {
    const auto kind = below(levels > 0 ? 6 : 4);
    auto made = blank();
    if (kind == 4) {
      made += object(levels - 1);
    } else if (kind == 5) {
      made += joined('[', ']', below(levels > 1 ? 40 : 4), [&] { return any(levels - 1); });
    } else if (kind < 2) {
      made += text();
    } else {
      made += one_of({"true", "false", "null", "0", "-0", "1.10", "-1E+400", "42",
                      "18446744073709551615", "123456789012345678901234"});
    }
    return made + blank();
  }

  std::mt19937 random_;
};

bool has_deferred_member(const value& document) {
  return std::ranges::any_of(document.members(),
                             [](const auto& one) { return one.content.tape() != nullptr; });
}

/// Returns whether an array was deferred.
bool expect_same_as_without_tape(const std::string& text, std::size_t max_depth) {
  const auto plain = json::parse_without_tape(text, max_depth);
  const auto fast = json::parse(text, max_depth, {.defer_arrays = true});
  EXPECT_EQ(fast.has_value(), plain.has_value()) << text;
  if (!plain || !fast) return false;
  EXPECT_EQ(json::write(*fast), json::write(*plain)) << text;
  EXPECT_EQ(to_text(*fast), to_text(*plain)) << text;
  EXPECT_GE(fast->depth(), plain->depth()) << text;
  EXPECT_TRUE(*fast == *plain) << text;
  return has_deferred_member(*fast);
}

TEST(JsonTape, GivesTheBytesOfTheReaderWithoutATape) {
  document_maker maker{1};
  int deferred = 0;
  for (int i = 0; i < 1000; ++i) deferred += int{expect_same_as_without_tape(maker.object(3), 4)};
  EXPECT_GT(deferred, 100);
}

TEST(JsonTape, RefusesAFaultWhereverItLies) {
  document_maker maker{2};
  for (int i = 0; i < 4000; ++i) expect_same_as_without_tape(maker.damaged(maker.object(2)), 3);
}

std::string with_rows(std::string_view last_row = "0") {
  std::string text = R"({"rows":[)";
  for (int i = 0; i < 100; ++i) text += R"({"b":1,"a":[2]},)";
  return text.append(last_row).append("]}");
}

TEST(JsonTape, AnArrayThatIsNeverReadIsStillChecked) {
  for (const auto* row :
       {"01", "1.", "tru", "nulll", R"("\x")", "\"\xc3\"", "[[[1]]]", "{1:2}", R"("a":1])", ""}) {
    EXPECT_FALSE(json::parse(with_rows(row), 4, {.defer_arrays = true})) << row;
  }
  EXPECT_FALSE(json::parse(with_rows() + "}", 4, {.defer_arrays = true}));
}

TEST(JsonTape, ReadingIsChargedToTheBudgetAndLeavesOnlyTheValues) {
  // The document's value is one short key, since the last of equal keys wins.
  std::string text = "{";
  while (text.size() < 1'000'000) text += R"("a":0,)";
  text += R"("a":1})";
  const auto parse_within = [&](std::size_t budget) {
    const pipeline_policy policy{
        .limits = {.max_body_bytes = 1, .max_buffered_bytes = budget, .max_value_bytes = 1}};
    auto origin = std::make_shared<exchange>();
    origin->policy = &policy;
    const metadata keys{origin};
    value_meter meter{keys};
    const auto parsed = meter.watch([&] { return json::parse(text, 4); });
    if (parsed) EXPECT_EQ(meter.remainder(), nullptr);
    return parsed.has_value();
  };
  EXPECT_FALSE(parse_within(6'000'000));
  EXPECT_TRUE(parse_within(13'000'000));
}

TEST(JsonTape, ChangingADeferredArrayLeavesItsCopies) {
  const auto original = json::parse(with_rows(), 4, {.defer_arrays = true}).value().take("rows");
  ASSERT_NE(original.tape(), nullptr);
  auto changed = original;
  changed.set(std::size_t{0}, "first");
  EXPECT_THAT(json::write(changed), testing::StartsWith(R"(["first",{"a":[2],"b":1},)"));
  EXPECT_THAT(json::write(original), testing::StartsWith(R"([{"a":[2],"b":1},)"));
}

TEST(JsonTape, ThreadsThatReadADeferredArrayShareItsItems) {
  const auto rows = json::parse(with_rows(), 4, {.defer_arrays = true}).value().take("rows");
  std::span<const value> seen;
  std::thread other{[&seen, rows] { seen = rows.items(); }};
  const auto own = rows.items();
  other.join();
  EXPECT_EQ(own.size(), 101);
  EXPECT_EQ(own.data(), seen.data());
}

}  // namespace
}  // namespace eddy
