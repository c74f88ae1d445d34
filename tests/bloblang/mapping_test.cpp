#include <set>
#include <thread>

#include <gmock/gmock.h>

#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::HasSubstr;
using testing::Not;

message mapped(std::string_view source, const message& input) {
  return compiled(source).apply({&input, 1}, 0).value().value();
}

const meta_entry& entry(const message& holder, std::string_view key) {
  const auto entries = holder.meta.entries();
  const auto found = std::ranges::find(entries, key, &meta_entry::key);
  if (found == entries.end()) throw std::out_of_range{std::string{key}};
  return *found;
}

TEST(Mapping, TheDefaultOneChangesNothing) {
  const message input{"not JSON"};
  EXPECT_TRUE(mapping{}.empty());
  EXPECT_TRUE(compiled("# only a comment").empty());
  EXPECT_FALSE(compiled("root = 1").empty());
  EXPECT_EQ(mapping{}.apply({&input, 1}, 0).value()->body(), input.body());
}

TEST(Mapping, AnUntouchedRootKeepsTheVerySameBody) {
  const message input{R"({ "a" : 1 })"};
  const auto output = mapped("meta a = this.a", input);
  EXPECT_EQ(output.body(), input.body());
  EXPECT_EQ(*output.meta.find("a"), 1);
}

TEST(Mapping, OnlyAStructuredRootIsJson) {
  EXPECT_EQ(mapped("root = [1]", message{}).body()->content_type, "application/json");
  EXPECT_EQ(mapped(R"(root = "[1]")", message{}).body()->content_type, "");
}

TEST(Mapping, TheInputIsLeftAsItWas) {
  const message input{R"({"a":{"b":1}})"};
  EXPECT_EQ(run("meta m = 1\nroot = this\nroot.a.b = 2", input), R"({"a":{"b":2}})");
  failure_of("meta m = 1\nroot = throw(\"late\")", input);
  EXPECT_EQ(input.meta.find("m"), nullptr);
  EXPECT_EQ(to_text(*input.json().value()), R"({"a":{"b":1}})");
}

TEST(Mapping, TheErrorIsReadableAndStaysOnTheMessage) {
  message input;
  input.error = std::make_shared<error>(fault::invalid, "summary", "the whole story");
  const auto output = mapped("root = [errored(), error()]", input);
  EXPECT_EQ(output.body()->bytes, R"([true,"the whole story"])");
  EXPECT_EQ(output.error, input.error);
}

TEST(Mapping, AQueryGivesTheValueOfRoot) {
  const message input{R"({"n":2})"};
  EXPECT_EQ(compiled("this.n > 1").query({&input, 1}, 0).value(), true);
  EXPECT_TRUE(compiled("root = deleted()").query({&input, 1}, 0).value().is_null());
  EXPECT_FALSE(compiled("this.n.uppercase()").query({&input, 1}, 0));
}

TEST(Mapping, KnowsWhetherItReadsTheBody) {
  for (const auto* source : {"root = this", "root = a.b", "meta n = content().length()",
                             "root = json()", "root = @a.map_each(x -> this.b)",
                             "root = match { 1 => 2 }", "map m { root = content() }"}) {
    EXPECT_TRUE(compiled(source).reads_body()) << source;
  }
  for (const auto* source :
       {"root = @a", "root = @a.map_each(this + 1)", "root = match @a { this > 1 => this }",
        "root = match { @a == 1 => 2 }", "map m { root = this }\nroot = @a.apply(\"m\")"}) {
    EXPECT_FALSE(compiled(source).reads_body()) << source;
  }
}

TEST(Mapping, ReadsOtherMessagesOfItsBatch) {
  const batch all = {message{R"({"n":1})"}, message{R"({"n":2})"}, message{R"({"n":4})"}};
  const auto code = compiled(R"(root = [batch_index(), batch_size(), json("n").from(0),
      json("n").from(-1), json("n").from_all().sum(), this.n.from(0), content().from(9).length()])");
  EXPECT_EQ(to_text(code.query(all, 1).value()), "[1,3,1,4,7,2,0]");
}

TEST(Mapping, ThreadsShareItsCounters) {
  constexpr std::size_t each = 2000;
  const auto code = compiled(R"(root = [counter(), count("a"), count("a")])");
  std::vector<std::vector<value>> results(4);
  {
    std::vector<std::jthread> threads;
    threads.reserve(results.size());
    for (auto& mine : results) {
      threads.emplace_back([copy = code, &mine] {
        const message input;
        while (mine.size() < each) mine.push_back(copy.query({&input, 1}, 0).value());
      });
    }
  }
  std::set<std::int64_t> counters;
  std::set<std::int64_t> counts;
  for (const auto& mine : results) {
    for (const auto& one : mine) {
      counters.insert(one.items()[0].as_integer());
      counts.insert({one.items()[1].as_integer(), one.items()[2].as_integer()});
    }
  }
  EXPECT_EQ(counters.size(), results.size() * each);
  EXPECT_EQ(counts.size(), 2 * results.size() * each);
  EXPECT_EQ(run(R"(root = count("a"))"), "1");
}

TEST(Faults, AnUnparsableBodyIsTheCallers) {
  for (const auto* source : {"root = this", "root = json()", "root = content().parse_json()"}) {
    EXPECT_EQ(failure_of(source, "{nope").kind, fault::invalid) << source;
  }
  EXPECT_EQ(failure_of("root = this.s.parse_json()", R"({"s":"{"})").kind, fault::processing);
}

TEST(Faults, ThrowBlamesTheCallerAndIsNotLogged) {
  const auto thrown = failure_of("\nroot = throw(\"no \" + this.who)", R"({"who":"Ada"})");
  EXPECT_EQ(thrown.kind, fault::invalid);
  EXPECT_EQ(thrown.reason(), "failed assignment (line 2): no Ada");
  EXPECT_THAT(thrown.summary, Not(HasSubstr("Ada")));
}

TEST(Faults, NameTheInnermostLineAndTheField) {
  const auto failed =
      failure_of("map m {\n  root = this.a.b.lowercase()\n}\nroot = this.apply(\"m\")");
  EXPECT_EQ(failed.kind, fault::processing);
  EXPECT_EQ(failed.summary,
            "failed assignment (line 2): expected string value, got null from field `this.a.b`");
}

TEST(Faults, SummariesQuoteNothingFromTheMessage) {
  for (const auto* query :
       {"this.s.number()", "this.s.int8()", "this.s.bool()", "this.s + 1", "this.s.unquote()",
        "this.s.parse_json()", "this.s.re_match(this.s)", "this.s.hash(this.s)", "this.s.format()",
        "this.s.decode(\"hex\")", "this.apply(this.s)", "this.s.set(this.s, 1)",
        "this.s.unescape_url_query()", "{this.s: this.s.abs()}", "if this.s { 1 }"}) {
    EXPECT_THAT(failure_of(query, R"({"s":"(%secret"})").summary, Not(HasSubstr("secret")))
        << query;
  }
  EXPECT_THAT(failure_of("this.number()", R"("secret")").reason(), HasSubstr("secret"));
}

TEST(Request, EachFunctionReadsOneSource) {
  const auto* source =
      R"(root = [header("uSER"), query("user"), cookie("user"), path_param("user"), header("page")])";
  EXPECT_EQ(run(source, from_request()), R"(["from-header","from-query","from-cookie","7",null])");
  EXPECT_EQ(run(source), "[null,null,null,null,null]");
}

TEST(Request, HasItsId) {
  const auto input = from_request();
  EXPECT_EQ(run("root = request_id()", input), input.meta.origin()->id.text());
}

TEST(Credentials, AreLeftOutOfAllKeysAtOnce) {
  for (const auto* all : {"@", "metadata()", "meta()", "root_meta()", "@.values()", "@.(this)"}) {
    const auto output = run(all, from_request());
    EXPECT_THAT(output, HasSubstr("from-header")) << all;
    EXPECT_THAT(output, Not(HasSubstr("secret"))) << all;
  }
}

TEST(Credentials, AreGivenByName) {
  for (const auto* one :
       {"@Authorization", "@.Authorization", R"(metadata("Authorization"))",
        "metadata().Authorization", R"(meta("Authorization"))", R"(@.get("Authorization"))"}) {
    EXPECT_EQ(run(one, from_request()), "Bearer secret") << one;
  }
}

TEST(Credentials, SurviveReplacingAllKeysAsCredentials) {
  const auto output = mapped("meta = @.without(\"page\")\nroot = @", from_request());
  EXPECT_EQ(output.meta.find("page"), nullptr);
  EXPECT_TRUE(entry(output, "Authorization").credential);
  EXPECT_THAT(output.body()->bytes, Not(HasSubstr("secret")));
}

TEST(Credentials, AreReleasedByAssigningOneKey) {
  EXPECT_FALSE(entry(mapped("meta who = @Authorization", from_request()), "who").credential);
}

}  // namespace
}  // namespace eddy::bloblang::test
