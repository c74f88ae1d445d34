#include <filesystem>
#include <fstream>
#include <random>

#include <gmock/gmock.h>
#include <unistd.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

TEST(Syntax, WindowsLineEndsBehaveAsUnixOnes) {
  EXPECT_EQ(run("# note\r\nroot.a = \"\"\"x\r\ny\"\"\"\r\nif true {\r\n  root.b = 1\r\n}\r\n"),
            R"({"a":"x\ny","b":1})");
}

TEST(Syntax, AnIfStatementRunsItsFirstTrueBranch) {
  const auto* source = R"(
    if this.n > 9 { root = "big" } else if this.n > 3 {
      let size = "mid"
      root = $size
    }
    else { root = "small" })";
  EXPECT_EQ(run(source, R"({"n":10})"), "big");
  EXPECT_EQ(run(source, R"({"n":5})"), "mid");
  EXPECT_EQ(run(source, R"({"n":1})"), "small");
}

TEST(Syntax, AMappingMayBeOneQuery) {
  EXPECT_EQ(run("if this.ok { 1 } else { 2 }", R"({"ok":true})"), "1");
  EXPECT_EQ(run("\nthis.n > 1 # check", R"({"n":2})"), "true");
  EXPECT_EQ(run(R"(meta("k") == null)"), "true");
}

TEST(Syntax, KeywordsAreAlsoFieldNames) {
  EXPECT_EQ(run("map = match.n\nlet.x = if\nmeta.y = from", R"({"match":{"n":1},"if":2,"from":3})"),
            R"({"let":{"x":2},"map":1,"meta":{"y":3}})");
}

TEST(Syntax, DigitsAfterADotAreKeys) {
  EXPECT_EQ(run("root = [this.0.1, 1.5.floor()]", "[[1,2]]"), "[2,1]");
}

TEST(Syntax, AMatchMayHaveAnObjectAsItsSubject) {
  EXPECT_EQ(run(R"(root = match {"a": 1} { {"a": 1} => "same", _ => "other" })"), "same");
  EXPECT_EQ(run(R"(root = match { {"a": 1} == this => "same", _ => "other" })"), "other");
}

TEST(Syntax, ALambdaLeavesThisAsItWas) {
  EXPECT_EQ(run("root = this.a.(x -> x.b.(y -> [x.c, y, this.d]))", R"({"a":{"b":1,"c":2},"d":3})"),
            "[2,1,3]");
  EXPECT_EQ(run("root = this.a.(this.b.map_each(x -> x + this.c))", R"({"a":{"b":[1],"c":2}})"),
            "[3]");
}

TEST(Syntax, DeletingAVariableUndefinesIt) {
  EXPECT_EQ(run("let x = 1\nlet x = deleted()\nroot = $x | \"gone\""), "gone");
}

TEST(Syntax, NamesTheMetadataThatItUses) {
  named_keys keys;
  ASSERT_TRUE(mapping::compile(
      R"(meta a = [@b, meta("c"), metadata().d, @.get("e"), header("f"), cookie("g"), query(this.h)])",
      &keys));
  EXPECT_THAT(keys.read, testing::ElementsAre("b", "c", "d", "e", "f", "Cookie"));
  EXPECT_THAT(keys.set, testing::ElementsAre("a"));
}

TEST(SyntaxErrors, PointAtThePlace) {
  EXPECT_EQ(compile_error("root.a = 1\nroot.b = (2"), "22: expected `)`, found nothing more");
  EXPECT_EQ(compile_error("root = \"open"), "7: this string has no closing quote");
  EXPECT_EQ(compile_error("root.my-key = 1"), "7: a name with `-` in it needs double quotes");
  EXPECT_EQ(compile_error("root = 1 }"), "9: this `}` closes nothing");
}

TEST(SyntaxErrors, SuggestTheNearestName) {
  EXPECT_EQ(compile_error("root = this.lowercse()"),
            "12: unknown method `lowercse`; did you mean `lowercase`?");
  EXPECT_EQ(compile_error("root = this.upper()"),
            "12: unknown method `upper`; did you mean `uppercase`?");
  EXPECT_EQ(compile_error("root = uuid_4()"),
            "7: unknown function `uuid_4`; did you mean `uuid_v4`?");
  EXPECT_THAT(compile_error("root = range(start: 0, stp: 4)"), HasSubstr("did you mean `st"));
  EXPECT_THAT(compile_error("root = length(this)"), EndsWith("called as `value.length()`"));
}

TEST(SyntaxErrors, SayWhatEddyLacks) {
  EXPECT_EQ(compile_error("root = this.geoip_city(\"db\")"),
            "12: the method `geoip_city` is not supported by eddy");
}

TEST(SyntaxErrors, CoverConstantArguments) {
  EXPECT_EQ(compile_error(R"(root = this.re_match("a" + "("))"),
            "25: argument `pattern` of re_match: invalid regular expression: missing )");
  EXPECT_THAT(compile_error(R"(root = this.hash("sha3", this.key))"),
              HasSubstr("expected one of md5"));
  EXPECT_THAT(compile_error(R"(root = this.hash("hmac_sha1"))"), EndsWith("an HMAC needs a key"));
  EXPECT_THAT(compile_error("root = this.has_prefix(1)"),
              EndsWith("expected string value, got number"));
  EXPECT_THAT(compile_error("root = this.split()"),
              EndsWith("split needs the argument `delimiter`"));
  EXPECT_THAT(compile_error("root = this.length(1)"), HasSubstr("too many arguments"));
  EXPECT_EQ(compile_error(R"(root = this.apply("nope"))"), "18: there is no map named `nope`");
}

TEST(SyntaxErrors, RefuseDeepNesting) {
  for (const auto* opener : {"(", "[", "{\"a\":", "!", "-", "x -> ", "if true { ", "f("}) {
    EXPECT_THAT(compile_error("root = " + repeated(opener, 100'000)),
                EndsWith("nested too deeply"));
  }
  for (const auto* link : {" + this.a", ".a", ".string()", "[0]"}) {
    EXPECT_THAT(compile_error("root = this" + repeated(link, 100'000)),
                EndsWith("nested too deeply"));
  }
  EXPECT_THAT(compile_error(repeated("if true {\n", 100'000)), EndsWith("nested too deeply"));
}

TEST(SyntaxErrors, LieWithinAnySource) {
  const std::vector<std::string_view> pieces = {
      "root", "this",   " = ",  ".",      "a",          "0",         "1.5",  "(",
      ")",    "[",      "]",    "{",      "}",          ":",         ",",    "\n",
      "\"",   "\"s\"",  "\\",   "if ",    "else ",      "match ",    " => ", " -> ",
      "_",    "@",      "$",    "let ",   "meta ",      "-",         " | ",  "!",
      "#",    "map m ", ".or(", ".fold(", ".map_each(", "deleted()", "\xff"};
  std::mt19937 random{1};
  const message input{R"({"a":[1,2]})"};
  std::size_t ran = 0;
  for (int round = 0; round < 50'000; ++round) {
    std::string source;
    for (auto left = random() % 10; left > 0; --left) source += pieces[random() % pieces.size()];
    if (const auto code = mapping::compile(source)) {
      ran += code->apply({&input, 1}, 0).has_value() ? 1 : 0;
    } else {
      ASSERT_LE(code.error().offset, source.size()) << source;
    }
  }
  EXPECT_GT(ran, 1000U);
}

class Imports : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directories(folder_ / "lib"); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  /// The file's name, as a string literal.
  std::string write(const std::string& name, std::string_view text) const {
    std::ofstream{folder_ / name} << text;
    return '"' + (folder_ / name).string() + '"';
  }

 private:
  std::filesystem::path folder_ = testing::TempDir() + "eddy-imports-" + std::to_string(getpid());
};

TEST_F(Imports, AreRelativeToTheImportingFile) {
  write("lib/inner.blobl", "map double { root = this * 2 }");
  const auto outer = write(
      "lib/outer.blobl", "import \"inner.blobl\"\nmap next { root = this.apply(\"double\") + 1 }");
  EXPECT_EQ(run("import " + outer + "\nroot = this.apply(\"next\")", "5"), "11");
}

TEST_F(Imports, FromRunsAWholeFile) {
  const auto file = write("all.blobl", "root.n = this.n + 1");
  EXPECT_EQ(run("from " + file, R"({"n":1})"), R"({"n":2})");
  EXPECT_THAT(compile_error("from " + file + "\nroot.x = 1"),
              EndsWith("must be the whole mapping"));
}

TEST_F(Imports, FileRelStartsAtTheImportedFile) {
  write("lib/rates.json", R"({"eur": 2})");
  const auto file =
      write("lib/m.blobl",
            R"(map m { root = [file_rel_json("rates.json").eur, file_rel(this).length()] })");
  EXPECT_EQ(run("import " + file + "\nroot = this.apply(\"m\")", R"("rates.json")"), "[2,10]");
}

TEST_F(Imports, AFileIsReadOnceUnlessAskedOtherwise) {
  const auto file = write("note", "old");
  const auto code = compiled("file(" + file + ") + file(" + file + ", true)");
  write("note", "new");
  const message input;
  EXPECT_EQ(to_text(code.query({&input, 1}, 0).value()), "oldnew");
  EXPECT_FALSE(code.apply_if_brief({&input, 1}, 0)) << "it read the disk on a shard";
  EXPECT_THAT(compile_error(R"(file("no-such"))"), HasSubstr("cannot read no-such"));
  EXPECT_THAT(failure_of("file(this)", R"("secret")").summary, testing::Not(HasSubstr("secret")));
}

TEST_F(Imports, ReportProblemsAtTheImport) {
  EXPECT_THAT(compile_error("\nimport " + write("bad.blobl", "map m {\n root = nope()\n}")),
              testing::MatchesRegex("1: .*bad.blobl, line 2, column 9: unknown function `nope`.*"));
  EXPECT_THAT(compile_error("import " + write("loop.blobl", "import \"loop.blobl\"")),
              EndsWith("loop.blobl imports itself"));
  EXPECT_EQ(compile_error("import \"no-such.blobl\""),
            "0: cannot read no-such.blobl: No such file or directory");
}

}  // namespace
}  // namespace eddy::bloblang::test
