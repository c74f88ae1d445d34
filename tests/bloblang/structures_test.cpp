#include <random>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "bloblang/quoting.hpp"
#include "core/value/json.hpp"
#include "support.hpp"

namespace eddy::bloblang::test {
namespace {

using testing::HasSubstr;
using testing::Not;

TEST(JsonPath, SelectsAndComputes) {
  const auto* shop =
      R"({"b":[{"a":"x","p":8.5,"t":["u"]},{"a":"y","p":12,"i":"1"},{"a":"zed","p":22}],"k-1":{"n":2},"m":10})";
  for (const auto& [expression, selected] :
       std::initializer_list<std::pair<const char*, const char*>>{
           {"$.b[-1].p", "22"},
           {"$['k-1'].n", "2"},
           {"$..p", "[8.5,12,22]"},
           {"$..nothing", "[]"},
           {"$.b.*.a", R"(["x","y","zed"])"},
           {"$.b[0,2].p", "[8.5,22]"},
           {"$.b[1:].p", "[12,22]"},
           {"$.b[::-2].p", "[22,8.5]"},
           {"$.b[?(@.p > $.m && @.a != 'y')].p", "[22]"},
           {"$.b[?(@.i == 1 || 'u' in @.t)].p", "[8.5,12]"},
           {"$.b[?(@.t)].p", "[8.5]"},
           {R"($.b[?(@.a =~ '^\w{3}$')].p)", "[22]"},
           {"$.m * 2 + 1 > 20 ? $.none ?? -1 : 0", "-1"},
       }) {
    EXPECT_EQ(run(fmt::format("this.json_path({})", quote(expression)), shop), selected)
        << expression;
  }
  EXPECT_THAT(run(R"(this.json_path("$.b[3]"))", shop), HasSubstr("leads to no value"));
}

TEST(JsonPath, RefusesMalformedAndRunawayExpressions) {
  EXPECT_THAT(compile_error(R"(this.json_path("$.a[1"))"),
              HasSubstr("expected `]` at character 6"));
  EXPECT_THAT(compile_error(R"(this.json_path("(".repeat(4000)))"),
              HasSubstr("at most 500 operands"));
  const pipeline_policy policy{.limits = {.max_mapping_steps = 100'000}};
  EXPECT_THAT(run(R"(this.json_path("$" + "..*".repeat(20)))",
                  message_with_policy(policy, repeated("[", 100) + repeated("]", 100))),
              HasSubstr("limits.max_mapping_steps"));
}

/// Arrays are sorted, since `diff` does not see their order.
value unordered(const value& document) {
  if (document.is_array()) {
    value::array items;
    for (const auto& item : document.items()) items.push_back(unordered(item));
    std::ranges::sort(items, {}, [](const value& item) { return json::write(item); });
    return items;
  }
  auto copy = document;
  for (const auto& member : document.members()) copy.set(member.key(), unordered(member.content));
  return copy;
}

value small_document(std::mt19937& random, int levels) {
  const auto shape = random() % (levels > 0 ? 5 : 1);
  if (shape == 0) return random() % 4 == 0 ? value{} : value{random() % 3};
  value::array items;
  value::object members;
  for (auto left = random() % 5; left > 0; --left) {
    items.push_back(small_document(random, levels - 1));
    members.emplace_back(std::string{"01-*"[random() % 4]}, items.back());
  }
  return shape % 2 == 0 ? value{items} : value{members};
}

TEST(Changes, PatchUndoesAnyDiff) {
  const auto code = compiled("this.0.patch(this.0.diff(this.1))");
  std::mt19937 random{1};
  for (int round = 0; round < 500; ++round) {
    const value after = value::object{{"a", small_document(random, 3)}};
    const message both{
        json::write(value::array{value::object{{"a", small_document(random, 3)}}, after})};
    ASSERT_EQ(json::write(unordered(code.query({&both, 1}, 0).value())),
              json::write(unordered(after)))
        << both.body()->bytes;
  }
}

TEST(Changes, HaveBentosShape) {
  EXPECT_EQ(run(R"({"a": [1, 2], "b": 1}.diff({"a": [2, 1, 3], "c": null}))"),
            R"([{"From":null,"Path":["a","2"],"To":3,"Type":"create"},)"
            R"({"From":1,"Path":["b"],"To":null,"Type":"delete"},)"
            R"({"From":null,"Path":["c"],"To":null,"Type":"create"}])");
  EXPECT_EQ(run(R"(this.patch([{"type": "create", "path": ["a", "b"], "to": 1}]))"),
            R"({"a":{"b":1}})");
  EXPECT_THAT(run(R"(this.patch([{"Type": "move", "Path": []}]))"), HasSubstr("a change needs"));
}

TEST(Urls, AreSplitAsGoSplitsThem) {
  const auto parts = [](std::string_view url) {
    return run(R"(this.parse_url().filter(p -> p.value != ""))", quote(url));
  };
  EXPECT_EQ(
      parts("HTTP://u%40:@[::1]:80/a%2Fb c?é#x"),
      R"({"fragment":"x","host":"[::1]:80","path":"/a/b c","raw_path":"/a%2Fb c","raw_query":"é",)"
      R"("scheme":"http","user":{"name":"u@","password":""}})");
  EXPECT_EQ(parts("mailto:a@b?s=1"), R"({"opaque":"a@b","raw_query":"s=1","scheme":"mailto"})");
  for (const auto* url :
       {"http://h:x", "http://a b/", "http://h/%z", ":x", "http://a%2eb", "http://a\\@b", "a\n"}) {
    EXPECT_THAT(parts(url), HasSubstr("error: ")) << url;
  }
  EXPECT_THAT(failure_of("this.parse_url()", R"("http://u:secret@h:x")").summary,
              Not(HasSubstr("secret")));
}

TEST(Urls, AMalformedFormIsTheCallersFault) {
  EXPECT_EQ(failure_of("content().parse_form_url_encoded()", "a=%zz").kind, fault::invalid);
  EXPECT_EQ(run("content().parse_form_url_encoded()", "&a==&&"), R"({"a":"="})");
}

TEST(Slugs, TransliterateOtherScripts) {
  EXPECT_EQ(run(R"(["_Łódź’s – İş_", "Жизнь и щи", "北京 1"].map_each(t -> t.slug()))"),
            R"(["lodzs-is","zhizn-i-shchi","bei-jing-1"])");
}

TEST(Decimals, KeepTheirSignAndEveryDigit) {
  EXPECT_EQ(
      run(R"(["ff", "80", "00", "010000000000000000"].map_each(h -> h.decode("hex").parse_big_decimal(3)))"),
      R"(["-0.001","-0.128","0.000","18446744073709551.616"])");
}

TEST(DynamicMappings, ReachNothingButTheirTarget) {
  for (const auto* source :
       {R"(env("HOME"))", R"(file("CMakeLists.txt"))", "content()", "@Authorization",
        R"(header("Cookie"))", "hostname()", R"(from "bench/data/order.blobl")", "meta a = 1",
        R"(this.bloblang("1"))"}) {
    EXPECT_THAT(run("1.bloblang(this)", from_request(quote(source))),
                HasSubstr("does not compile: line 1, column"))
        << source;
  }
  EXPECT_EQ(run("map m { root = 0 }\nroot = [1.bloblang(this), 1.apply(\"m\")]",
                quote("map m { root = this + now().type().length() }\nroot = this.apply(\"m\")")),
            "[7,0]");
}

TEST(DynamicMappings, ShareTheLimitsAndAreNeverLogged) {
  EXPECT_THAT(run("1.bloblang(this).catch(0)",
                  quote("map m { root = this.apply(\"m\") }\nroot = 1.apply(\"m\")")),
              HasSubstr("limits.max_mapping_depth"));
  for (const auto* source : {"this.secret.length()", "secret()"}) {
    const auto failed = failure_of("1.bloblang(this)", quote(source));
    EXPECT_THAT(failed.reason(), HasSubstr("secret"));
    EXPECT_THAT(failed.summary, Not(HasSubstr("secret")));
  }
}

}  // namespace
}  // namespace eddy::bloblang::test
