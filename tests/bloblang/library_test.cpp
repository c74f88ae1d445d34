#include "bloblang/library.hpp"

#include <chrono>
#include <cstdlib>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

TEST(Identifiers, StartWithTheTime) {
  const auto number_in = [](std::string_view id, std::string_view digits) {
    double number = 0;
    for (const char digit : id)
      number =
          (number * static_cast<double>(digits.size())) + static_cast<double>(digits.find(digit));
    return number;
  };
  const auto before = std::stod(run("timestamp_unix()"));
  const auto ksuid =
      number_in(run("ksuid()"), "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz");
  const auto ulid = number_in(run("ulid()"), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
  const auto snowflake = std::stoull(run("snowflake_id(5)"));
  const auto after = std::stod(run("timestamp_unix()")) + 2;
  for (const double seconds : {(ksuid / 0x1p128) + 1.4e9, ulid / 0x1p80 / 1000,
                               static_cast<double>((snowflake >> 22U) + 1288834974657) / 1000}) {
    EXPECT_THAT(seconds, testing::AllOf(testing::Ge(before - 1), testing::Le(after)));
  }
  EXPECT_EQ((snowflake >> 12U) % 1024, 5U);
}

TEST(Numbers, IntegersAreExactOrFail) {
  EXPECT_EQ(run("this - 1", "18446744073709551615"), "18446744073709551614");
  EXPECT_EQ(run("-9223372036854775808 % -1"), "0");
  EXPECT_EQ(run(R"("0".number() + this)", "9007199254740993"), "9007199254740993");
  EXPECT_EQ(run("3.pow(39)"), "4052555153018976267");
  EXPECT_EQ(run(R"("123456789012345678901234567890".number())"), "123456789012345678901234567890");
  EXPECT_EQ(run("this.0 < this.1", "[100000000000000000000000,100000000000000000000001]"), "true");
  for (const auto* query : {"this + 1", "this * this", "[this, this].sum()", "-this - 2"}) {
    EXPECT_THAT(run(query, "9223372036854775807"), HasSubstr("64-bit integer")) << query;
  }
  EXPECT_THAT(run("this + 1", "100000000000000000000000"), HasSubstr("64-bit integer"));
}

TEST(Numbers, AreNeverInfiniteOrNan) {
  for (const auto* query : {"this * this", "this.pow(2)", "(-this).pow(0.5)", R"("NaN".number())",
                            R"("inf".float64())", "this.float32()", "this.int64()"}) {
    EXPECT_THAT(run(query, "1e300"), StartsWith("error: ")) << query;
  }
}

TEST(Strings, ChangeCaseBeyondAscii) {
  EXPECT_EQ(run(R"("Éñ Жук ΣΑΣ".(s -> [s.uppercase(), s.lowercase(), s.capitalize()]))"),
            R"(["ÉÑ ЖУК ΣΑΣ","éñ жук σασ","Éñ Жук Σασ"])");
}

TEST(Strings, KeepCharactersWhole) {
  EXPECT_EQ(
      run(R"("é😀x".(s -> [s.reverse(), s[1], s[::-1], s.trim("éx"), s.replace_all("", "-")]))"),
      R"(["x😀é","😀","x😀é","😀","-é-😀-x-"])");
  EXPECT_EQ(run(R"("\u00a0\t x \u3000".trim())"), "x");
}

TEST(Strings, FormatAsGoDoes) {
  EXPECT_EQ(
      run(R"("%+05d|%#x|%08.2f|%4s|%c|%X|%.3d|%g".format(42, 255, -1.5, "é", 233, "hi", 7, 0.5))"),
      "+0042|0xff|-0001.50|   é|é|6869|007|0.5");
  EXPECT_EQ(run(R"("%v %v %v".format(null, [1, "a"], {"k": true}))"), "<nil> [1 a] map[k:true]");
  EXPECT_EQ(run(R"("%[2]v %[1]*[2]d".format(3, 4))"), "4   4");
  for (const auto* query : {R"("%d".format("1"))", R"("%s".format(null))", R"("100%".format())"}) {
    EXPECT_THAT(run(query), StartsWith("error: ")) << query;
  }
}

TEST(Slices, ClampBoundsThatAreOutOfRange) {
  EXPECT_EQ(run("[this[9::-1], this[:-9], this[1:-1], this[::9223372036854775807]]", "[1,2,3]"),
            "[[3,2,1],[],[2],[1]]");
}

TEST(Regex, ReplacesAsGoDoes) {
  EXPECT_EQ(run(R"("baaac".re_replace_all("a*", "-"))"), "-b-c-");
  EXPECT_EQ(run(R"--("ab".re_replace_all("(?P<x>a)", "$x${x}$$1$9${"))--"), "aa$1${b");
  EXPECT_EQ(run("this.s.re_match(this.p)", R"({"s":"abc","p":"^a"})"), "true");
}

TEST(Encodings, RoundTripAnyBytes) {
  const std::string data{"\0\0\0\0\xff\xfe>?ab\x80\n", 12};
  for (const std::string scheme :
       {"hex", "base64", "base64url", "base64rawurl", "ascii85", "z85"}) {
    for (std::size_t size = 0; size <= data.size(); size += scheme == "z85" ? 4 : 1) {
      const auto source = fmt::format(R"(content().encode("{0}").decode("{0}"))", scheme);
      EXPECT_EQ(run(source, data.substr(0, size)), data.substr(0, size)) << scheme;
    }
  }
}

TEST(Encodings, RefuseMalformedBase64) {
  for (const auto* text : {"a===", "aG=k", "aGk=aGk=", "    aGk=", "a-_A", "a*k="}) {
    EXPECT_THAT(run(R"(content().decode("base64"))", text), HasSubstr("not valid base64")) << text;
  }
}

TEST(Encodings, HoldUrlBase64ToItsAlphabetAndPadding) {
  EXPECT_EQ(run(R"(content().decode("base64url"))", "YWI_YQ=="), "ab?a");
  for (const auto* text : {"YWI/YQ==", "YWI_YQ", "YWI_YQ="}) {
    EXPECT_THAT(run(R"(content().decode("base64url"))", text), HasSubstr("not valid")) << text;
  }
  for (const auto* text : {"YWI/YQ", "YWI_YQ==", "YWI_Y"}) {
    EXPECT_THAT(run(R"(content().decode("base64rawurl"))", text), HasSubstr("not valid")) << text;
  }
}

TEST(Hashes, MatchPublishedVectors) {
  EXPECT_EQ(
      run(R"(content().hash("hmac_sha256", "Jefe").encode("hex"))", "what do ya want for nothing?"),
      "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
  EXPECT_EQ(run(R"("abc".hash("md5").encode("hex"))"), "900150983cd24fb0d6963f7d28e17f72");
}

TEST(Folds, GiveTheSameWhetherOrNotTheyAreRewritten) {
  const auto* parts = R"([{"a":{"x":1},"b":[1]},{"a":{"x":2},"b":2},7,{"a":3,"b":{"y":1}},
                          {"a":{"z":4},"b":{"w":[2]}}])";
  for (const std::string join : {"merge", "assign"}) {
    for (const std::string start : {R"({"a":{"k":0}})", "[0]"}) {
      const auto rewritten =
          run(fmt::format("this.fold({}, x -> x.tally.{}(x.value))", start, join), parts);
      EXPECT_EQ(rewritten, run(fmt::format("this.fold({}, tally.{}(value))", start, join), parts));
      EXPECT_THAT(rewritten, HasSubstr(R"("z":4)"));
    }
  }
  EXPECT_EQ(run("this.fold([], x -> x.tally.append(x.tally.length()))", "[7,7]"), "[0,1]");
}

TEST(Sorting, SurvivesAComparisonThatContradictsItself) {
  EXPECT_EQ(run("range(0, 500).sort(_ -> random_int(max: 1) == 0).sort() == range(0, 500)"),
            "true");
}

TEST(Counter, WrapsAndCanBeSetReadAndReset) {
  EXPECT_EQ(run("range(0, 5).map_each(counter(min: 2, max: 4))"), "[2,3,4,2,3]");
  EXPECT_EQ(
      run(R"(this.map_each(counter(set: match { "+" => nothing(), "reset" => deleted(), _ => this })))",
          R"(["+",10,"+",null,"reset"])"),
      "[1,10,11,11,1]");
}

TEST(Randomness, StaysWithinBoundsAndFollowsItsSeed) {
  EXPECT_EQ(run("range(0, 999).map_each(random_int(min: 3, max: 5)).unique().sort()"), "[3,4,5]");
  EXPECT_EQ(run("random_int(7)"), run("random_int(7)"));
  EXPECT_THAT(run("uuid_v4()"),
              MatchesRegex("[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}"));
  EXPECT_EQ(run("range(0, 99).map_each(uuid_v4()).unique().length()"), "99");
}

TEST(Environment, IsReadAsTheMappingRuns) {
  setenv("EDDY_TEST_VARIABLE", "set", 1);
  EXPECT_EQ(run(R"([env("EDDY_TEST_VARIABLE"), env("EDDY_TEST_UNSET"), hostname() != ""])"),
            R"(["set",null,true])");
  EXPECT_THAT(run("now()"), MatchesRegex("[0-9-]{10}T[0-9:]{8}(\\.[0-9]+)?(Z|[-+][0-9:]{5})"));
  const auto before = std::chrono::system_clock::now().time_since_epoch();
  EXPECT_GE(std::chrono::nanoseconds{std::stoll(run("timestamp_unix_nano()"))}, before);
}

}  // namespace
}  // namespace eddy::bloblang::test
