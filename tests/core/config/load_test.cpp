#include "core/config/load.hpp"

#include <filesystem>
#include <fstream>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include "support.hpp"

namespace eddy::config::test {
namespace {

using ::testing::EndsWith;
using ::testing::StartsWith;

std::string overridden(std::string_view yaml, std::vector<std::string> overrides) {
  auto options = with_variables({});
  options.overrides = std::move(overrides);
  return loaded(yaml, options);
}

std::string text_of(const position& where) {
  return std::to_string(where.line) + ':' + std::to_string(where.column);
}

/// Where `word` stands in the file, given the text of the scalar at the key `a`.
std::string located(std::string_view yaml, std::string_view word) {
  diagnostics problems;
  const auto root = load_text(yaml, with_variables({{"V", "a longer value"}}), problems).value();
  const auto& scalar = *root.find("a");
  return text_of(scalar.locate(scalar.text.find(word)));
}

std::string problems_of_file(const std::string& path) {
  diagnostics problems{path};
  load_file(path, {}, problems);
  return problems.to_string();
}

TEST(ConfigLoad, KeepsTheWrittenOrder) {
  EXPECT_EQ(loaded("z: 1\na: [x, ~, 'null']\nm:\n"), "{z: <1>, a: [<x>, null, <null>], m: null}");
}

TEST(ConfigLoad, RecordsPositionsAndStyle) {
  diagnostics problems;
  const auto root = load_text("a:\n\n\nb:  '1'\nc: 1\nd:\n  -\n\n  - x\n", {}, problems).value();
  EXPECT_EQ(text_of(root.find("a")->where), "1:1");
  EXPECT_EQ(text_of(root.find("b")->key_where), "4:1");
  EXPECT_EQ(text_of(root.find("b")->where), "4:5");
  EXPECT_EQ(text_of(root.find("d")->children[0].where), "7:3");
  EXPECT_FALSE(root.find("b")->plain);
  EXPECT_TRUE(root.find("c")->plain);
}

TEST(ConfigLoad, OwnKeysBeatMergedOnesAndEarlierMergesBeatLater) {
  EXPECT_EQ(loaded("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2, w: 2}\n- {w: 0, <<: [*a, *b], x: 3}\n"),
            "[{x: <1>, y: <1>}, {y: <2>, z: <2>, w: <2>}, {w: <0>, x: <3>, y: <1>, z: <2>}]");
  EXPECT_EQ(loaded("'<<': 1"), "{<<: <1>}");
  EXPECT_EQ(loaded("a:\n  <<: 1"), "2:7: a.<<: expected a map or a list of maps, not \"1\"\n");
}

TEST(ConfigLoad, ReportsEveryRepeatedKey) {
  EXPECT_EQ(loaded("a:\n  - x: 1\n    x: 2\na: 3\n"),
            "3:5: a.0.x: is already set on line 2; remove one of the two\n"
            "4:1: a: is already set on line 1; remove one of the two\n");
}

TEST(ConfigLoad, BoundsCyclesDepthAndAliases) {
  EXPECT_EQ(loaded("a: &x [*x]"), "1:8: this alias is inside its own anchor\n");
  EXPECT_EQ(loaded(std::string(5000, '[') + std::string(5000, ']')),
            "1:130: the config nests more than 128 levels deep\n");

  std::string bomb = "- &a0 x\n";
  for (int level = 1; level < 40; ++level) {
    const auto alias = "*a" + std::to_string(level - 1);
    bomb.append("- &a")
        .append(std::to_string(level))
        .append(" [")
        .append(alias)
        .append(", ")
        .append(alias)
        .append("]\n");
  }
  EXPECT_THAT(loaded(bomb), EndsWith("the config is past 200000 values or 32MiB\n"));
}

TEST(ConfigLoad, RefusesTextThatWouldBeDropped) {
  EXPECT_EQ(loaded("a: 1\n---\nb: 2\n"),
            "2:1: a second YAML document; put it in a file of its own\n");
  EXPECT_EQ(loaded("{a: 1}\nb: 2\n"), "2:1: unexpected text after the end of the config\n");
  EXPECT_EQ(loaded("{a: 1},"), "1:7: unexpected text after the end of the config\n");
  EXPECT_EQ(loaded("a: \"x\nb: 2\n"), "1:4: this quote is never closed\n");
  EXPECT_EQ(loaded("a: 'it''s\nb: 2\n"), "1:4: this quote is never closed\n");
  EXPECT_EQ(loaded("---\na: 1\n---\n# the end\n"), "{a: <1>}");
  EXPECT_EQ(loaded("a: 1\n...\n"), "{a: <1>}");
}

TEST(ConfigLoad, ExplainsBadYaml) {
  EXPECT_EQ(loaded("a:\n\tb: 1\n"), "2:1: invalid YAML: a tab in the indentation; use spaces\n");
  EXPECT_EQ(loaded("a: [1, 2\nb: 3\n"),
            "1:4: invalid YAML: this list lacks a comma or its closing ] by line 2\n");
  EXPECT_EQ(loaded("{\n\t\"a\": @b\n}"),
            "2:7: invalid YAML: unknown token; put this value in quotes\n");
  EXPECT_THAT(loaded(R"(a: "\d+")"), EndsWith("; double the backslash, or use single quotes\n"));
  EXPECT_EQ(loaded("a: root = {\"b\": 1}\n"),
            "1:15: invalid YAML: unexpected \":\"; check the indentation, and quote a value that "
            "holds \": \"\n");
  EXPECT_THAT(loaded("a: \"x\nb: \"y\"\n"), EndsWith("; is the quote on line 1 closed?\n"));
  EXPECT_EQ(loaded("a: {{ b }}"), "1:5: a key must be a string; put it in quotes\n");
  EXPECT_EQ(loaded({"a\0:\0", 4}), "1:1: the text is not UTF-8; save the file as UTF-8\n");
  EXPECT_EQ(loaded({"a:\0", 3}), "1:3: unexpected control character; a config is UTF-8 text\n");
}

TEST(ConfigLoad, PointsAtTheMistakeAndNotAtTheNextToken) {
  EXPECT_THAT(loaded("a: 1\nb:2\n\nc: 3\n"),
              StartsWith("2:1: invalid YAML: expected \"key: value\""));
  EXPECT_THAT(loaded(R"(a: "x\d")"), StartsWith("1:6: invalid YAML: unknown escape character"));
  EXPECT_EQ(loaded("a: 'x"), "1:4: this quote is never closed\n");
  EXPECT_EQ(loaded("a: *b"), "1:4: invalid YAML: the referenced anchor is not defined\n");
}

TEST(ConfigLoad, ColumnsCountBytes) {
  EXPECT_EQ(located("é: 😀\na: 'é here'", "here"), "2:8");
  EXPECT_THAT(loaded("é: é: 1"), StartsWith("1:7: "));
}

TEST(ConfigLoad, KeepsCharactersThatLibyamlRefusesOrTakesForLineBreaks) {
  for (const std::string odd : {"\x7f", "\u0085", "\u0092", "\u2028", "\uFEFF", "\uFFFE"}) {
    const auto text = "z" + odd + "z";
    EXPECT_EQ(loaded(fmt::format("# {0}\n- {0}", text)), "[<" + text + ">]");
    EXPECT_EQ(loaded("- |-\n  " + text), "[<" + text + ">]");
  }
}

TEST(ConfigLoad, ReadsColonsInFlowCollections) {
  EXPECT_EQ(loaded("{a: http://x:80/?b, c: :80, d: [::1], e:f: ${U:g:h}}"),
            "{a: <http://x:80/?b>, c: <:80>, d: [<::1>], e:f: <g:h>}");
  EXPECT_EQ(loaded("{a:, b: [c:], d:: 1, e:}"), "{a: null, b: [{c: null}], d:: <1>, e: null}");
}

TEST(ConfigLoad, AnApostropheMayBeEscapedInDoubleQuotes) {
  EXPECT_EQ(loaded(R"(["it\'s", "\\'", 'a\', b\'c])"), R"([<it's>, <\'>, <a\>, <b\'c>])");
}

TEST(ConfigLoad, AcceptsTabsThatIndentNoEntry) {
  EXPECT_EQ(loaded("\t\na:\t1\n\t# note\nb:\n-\tx\n \t\nc: [\n\ty\n\t]\nd:\n\tz\n"),
            "{a: <1>, b: [<x>], c: [<y>], d: <z>}");
  EXPECT_EQ(loaded("a: |\n  \tx\n  \t\n  \t# y\n"), "{a: <\tx\n\t\n\t# y\n>}");
  for (const auto* yaml : {"- x\n\t- y\n", "a:\n\t'b': 1\n", "a: |\n\tx\n"}) {
    EXPECT_EQ(loaded(yaml), "2:1: invalid YAML: a tab in the indentation; use spaces\n") << yaml;
  }
  EXPECT_THAT(loaded("- a: |\n  \tb: 1\n"), StartsWith("2:3: invalid YAML: a tab"));
}

TEST(ConfigLoad, AValueInBracketsOrQuotesNeedNotBeIndented) {
  EXPECT_EQ(loaded("a:\n{\n  b: 1\n}\nc:\n\n'x'\nd:\n[1]"), "{a: {b: <1>}, c: <x>, d: [<1>]}");
  EXPECT_THAT(loaded("a: 1 # b:\n[2]\n"), StartsWith("2:1: invalid YAML: "));
}

TEST(ConfigLoad, AnAliasNamesTheLatestAnchorAsItIsWritten) {
  EXPECT_EQ(loaded("[&a.b 1, &a/b 2, &é 3, &è 4, *a.b, *é]"), "[<1>, <2>, <3>, <4>, <1>, <3>]");
  EXPECT_EQ(loaded("[&a 1, &a [&a 2], *a]"), "[<1>, [<2>], <2>]");
  EXPECT_EQ(loaded("[&a 1, &a [*a]]"), "1:12: this alias is inside its own anchor\n");
}

TEST(ConfigLoad, ReadsJson) {
  EXPECT_EQ(loaded("{\n\t\"a\":[1,true,null],\n\t\"b\":{\"c\":\"\\/\\u00e9\\ud83d\\ude00\"}\n}\n"),
            "{a: [<1>, <true>, null], b: {c: </é😀>}}");
  EXPECT_EQ(loaded(R"(['\ud83d\ude00', "\\ud83d"])"), R"([<\ud83d\ude00>, <\ud83d>])");
}

TEST(ConfigLoad, WindowsTextReadsTheSame) {
  EXPECT_EQ(loaded("\xEF\xBB\xBF"
                   "a: |\r\n  x\r\n  y\r\nb: 1\r\n"),
            "{a: <x\ny\n>, b: <1>}");
  EXPECT_EQ(located("\xEF\xBB\xBF"
                    "a: |\r\n  x\r\n  y\r\n",
                    "y"),
            "3:3");
}

TEST(ConfigLoad, RefusesAnEmptyConfig) {
  for (const auto* yaml : {"", "\n", "# later\n", "---\n"}) {
    EXPECT_EQ(loaded(yaml), "the config is empty\n");
  }
}

TEST(ConfigLoad, NamesAFileThatCannotBeUsed) {
  EXPECT_EQ(problems_of_file("absent.yaml"),
            "absent.yaml: cannot read the config: No such file or directory\n");
  EXPECT_EQ(problems_of_file("."), ".: cannot read the config: Is a directory\n");

  const auto path = ::testing::TempDir() + "eddy_config_" + std::to_string(::getpid()) + ".yaml";
  std::ofstream{path} << "a: 1\na: 2\n";
  EXPECT_EQ(problems_of_file(path),
            path + ":2:1: a: is already set on line 1; remove one of the two\n");
  std::filesystem::resize_file(path, max_config_bytes + 1);
  EXPECT_EQ(problems_of_file(path), path + ": the config is larger than 4MiB\n");
  std::filesystem::remove(path);
}

TEST(ConfigLocate, FollowsEveryScalarStyle) {
  EXPECT_EQ(located("a: x here", "here"), "1:6");
  EXPECT_EQ(located("a: x\n  y here", "here"), "2:5");
  EXPECT_EQ(located("a: &n |- # note\n\n    x\n\n      y here\n", "here"), "5:9");
  EXPECT_EQ(located("a: >\n  x\n  y here\n", "here"), "3:5");
  EXPECT_EQ(located("a: 'it''s here'", "here"), "1:11");
  EXPECT_EQ(located(R"(a: "\"\n\u00e9\x20 here")", "here"), "1:20");
  EXPECT_EQ(located("a: \"x\\\n  here\"", "here"), "2:3");
}

TEST(ConfigLocate, AllowsForVariables) {
  EXPECT_EQ(located("a: |\n  ${V} here\n", "here"), "2:8");
  EXPECT_EQ(located("a: |\n  x ${V}\n", "value"), "2:5");
}

TEST(ConfigLocate, PutsTheEndAfterTheLastWord) {
  EXPECT_EQ(located("a: |\n  f(\n\nb: 1\n", "not there"), "2:5");
}

TEST(ConfigJob, UnwrapsToThePipelineWithItsName) {
  EXPECT_EQ(loaded("name: tax\ndescription: ${UNSET}\ntype: pipeline\nlabels: {a: b}\n"
                   "config:\n  input: {stdin: {}}\nlogger: {level: INFO}\n"),
            "{input: {stdin: {}}, name: <tax>, logger: {level: <INFO>}}");
}

TEST(ConfigJob, ReportsABadWrapper) {
  EXPECT_EQ(loaded("nmae: a\ntype: query\nlogger: {}\nconfig:\n  logger: {}\n"),
            "1:1: nmae: unknown job field; did you mean \"name\"?\n"
            "2:7: type: eddy runs jobs of type \"pipeline\", not \"query\"\n"
            "3:1: logger: is also set inside config, on line 5; remove one of the two\n");
  EXPECT_EQ(loaded("type: pipeline\nconfig:\n"),
            "2:1: config: expected a map that holds the pipeline, not nothing\n");
}

TEST(ConfigOverride, ReplacesCreatesAndAppends) {
  EXPECT_EQ(overridden("a: [x, y]\nb: 1", {"a.1=z", "a.2=u", "a.-=v", "b=k=v", "c.d.0.e="}),
            "{a: [<x>, <z>, <u>, <v>], b: <k=v>, c: {d: [{e: <>}]}}");
}

TEST(ConfigOverride, ReadsOnlyFlowCollectionsAsYaml) {
  EXPECT_EQ(overridden("", {"a=[x, {y: 1}]", "b=[::1]:80", "c=x: y # z", "d='q'"}),
            "{a: [<x>, {y: <1>}], b: <[::1]:80>, c: <x: y # z>, d: <'q'>}");
}

TEST(ConfigOverride, LeavesOtherUsesOfAnAnchorAlone) {
  EXPECT_EQ(overridden("a: &n {x: 1}\nb: *n", {"b.x=2"}), "{a: {x: <1>}, b: {x: <2>}}");
}

TEST(ConfigOverride, AppliesInsideAJobAndSparesAVariable) {
  EXPECT_EQ(overridden("type: pipeline\nconfig: {a: ${UNSET}}", {"a=1"}), "{a: <1>}");
}

TEST(ConfigOverride, BlamesTheFlag) {
  EXPECT_EQ(overridden("a: [x]\nb: 1", {"a.5=z", "b.c=1", "b", "a..b=1"}),
            "-s a.5: a: is a list, so expected an index from 0 to 1, not \"5\"\n"
            "-s b.c: b: is a single value, so it has no \"c\"\n"
            "-s b: expected path=value, as in http.address=0.0.0.0:4195\n"
            "-s a..b: expected path=value, as in http.address=0.0.0.0:4195\n");
}

}  // namespace
}  // namespace eddy::config::test
