#include "core/config/spec.hpp"

#include <stdexcept>

#include <gtest/gtest.h>

#include "support.hpp"

namespace eddy::config {
namespace test {

/// Stands in for a compiled type such as a mapping: it points at a byte of its text.
struct sentence {
  std::string text;
};

}  // namespace test

template <>
struct codec<test::sentence> {
  static value_type type() { return {.name = "sentence", .form = shape::string}; }

  static bool read(const node& source, test::sentence& out, context& ctx) {
    if (!config::read(source, out.text, ctx)) return false;
    const auto shout = out.text.find('!');
    if (shout != std::string::npos) ctx.error_at(source, shout, "no shouting");
    return shout == std::string::npos;
  }
};

namespace test {
namespace {

using namespace std::chrono_literals;
using entries = std::vector<std::pair<std::string, std::string>>;

struct backoff {
  duration first = 1s;
  duration longest = 1min;
};

void describe(spec<backoff>& spec) {
  spec.field("first", &backoff::first, "The first wait.").min(1ms);
  spec.field("longest", &backoff::longest, "The longest wait.");
  spec.unsupported({"jitter"});
}

enum class packing : std::uint8_t { none, gzip };

struct client {
  std::string url;
  std::string verb = "POST";
  std::uint8_t retries = 3;
  std::size_t max_body = std::size_t{16} << 20U;
  double ratio = 0.5;
  bool verbose = false;
  packing compression = packing::none;
  std::optional<duration> timeout = 5s;
  std::vector<int> drop_on;
  entries headers{{"Accept", "*/*"}};
  backoff wait{.longest = 30s};

  static void describe(spec<client>& spec) {
    spec.name("client").summary("Calls a server.");
    spec.field("url", &client::url, "Where to.").required().not_empty();
    spec.field("verb", &client::verb, "The method.").options({"GET", "POST"});
    spec.field("retries", &client::retries, "Tries | repeats.");
    spec.field("max_body", &client::max_body, "Largest body.").bytes().min(1024);
    spec.field("ratio", &client::ratio, "A share.").max(1);
    spec.field("verbose", &client::verbose, "Logs more.");
    spec.field("compression", &client::compression, "Packing.")
        .options({{"none", packing::none}, {"gzip", packing::gzip}});
    spec.field("timeout", &client::timeout, "Patience.");
    spec.field("drop_on", &client::drop_on, "Statuses.").min(100).max(599);
    spec.field("headers", &client::headers, "Sent along.");
    spec.field("wait", &client::wait, "Between tries.");
    spec.unsupported({"tls"});
    spec.require("wait.first", "must not exceed longest",
                 [](const client& c) { return c.wait.first <= c.wait.longest; });
    spec.warn("retries", "is a lot", [](const client& c) { return c.retries < 100; });
    spec.check("url", [](const client& c) -> std::optional<std::string> {
      if (c.url.starts_with("ftp:")) return "cannot be FTP";
      return std::nullopt;
    });
    spec.example({.config = "url: a\nverb: GET\n"});
  }
};

struct say {
  std::vector<sentence> lines;

  static void describe(spec<say>& spec) {
    spec.name("say").summary("Speaks.");
    spec.value(&say::lines, "What to say.").required().not_empty();
    spec.example({.config = "[hello]", .input = "a", .output = "hello"});
  }
};

struct nothing {
  static void describe(spec<nothing>& spec) { spec.name("nothing"); }
};

struct branch {
  std::vector<branch> branches;

  static void describe(spec<branch>& spec) { spec.field("branches", &branch::branches, "More."); }
};

struct careless {
  static void describe(spec<careless>& spec) {
    spec.require("absent", "never", [](const careless&) { return true; });
  }
};

/// Reads the value under the config's only key, and returns the problems that a user would see.
template <class T>
std::string lint(std::string_view yaml, T&& out, const load_options& options = with_variables({})) {
  diagnostics problems;
  const auto root = load_text(yaml, options, problems).value();
  read_entry(root.children.front(), out, context{problems});
  return problems.to_string();
}

/// The problems of a client with one more line, the third.
std::string lint_field(const std::string& line, const load_options& options = with_variables({})) {
  return lint("client:\n  url: a\n  " + line, client{}, options);
}

TEST(ConfigSpec, ReadsEveryType) {
  client read;
  ASSERT_EQ(lint("client: {url: 80, retries: '010', max_body: 1MB, ratio: 1e-1, verbose: YES,\n"
                 "  compression: gzip, timeout: 1m, drop_on: [404], headers: {b: 1, a: true},\n"
                 "  wait: {first: 2s}}",
                 read),
            "");
  EXPECT_EQ(read.url, "80");
  EXPECT_EQ(read.retries, 10);
  EXPECT_EQ(read.max_body, 1'000'000U);
  EXPECT_EQ(read.ratio, 0.1);
  EXPECT_TRUE(read.verbose);
  EXPECT_EQ(read.compression, packing::gzip);
  EXPECT_EQ(read.timeout, 1min);
  EXPECT_EQ(read.drop_on, std::vector{404});
  EXPECT_EQ(read.headers, (entries{{"b", "1"}, {"a", "true"}}));
  EXPECT_EQ(read.wait.first, 2s);
  EXPECT_EQ(read.wait.longest, 30s);
}

TEST(ConfigSpec, NullKeepsADefaultAndUnsetsAnOptional) {
  for (const std::string timeout : {"~", "''"}) {
    client read;
    ASSERT_EQ(lint("client:\n  url: a\n  verb:\n  headers:\n  wait:\n  timeout: " + timeout, read),
              "");
    EXPECT_EQ(read.verb, "POST");
    EXPECT_EQ(read.headers.size(), 1U);
    EXPECT_EQ(read.timeout, std::nullopt);
  }
  EXPECT_EQ(lint("nothing:", nothing{}), "");
}

TEST(ConfigSpec, ReportsEveryProblemInOrder) {
  EXPECT_EQ(lint("client:\n  tls: {}\n  retrys: 1\n  wait: {zzz: 1}\n", client{}),
            "1:1: client.url: is required\n"
            "2:3: client.tls: eddy does not support this Bento field\n"
            "3:3: client.retrys: unknown field; did you mean \"retries\"?\n"
            "4:10: client.wait.zzz: unknown field; expected one of: first, longest\n");
}

TEST(ConfigSpec, AMisspeltRequiredFieldIsOneProblem) {
  EXPECT_EQ(lint("client: {uri: a}", client{}),
            "1:10: client.uri: unknown field; did you mean \"url\"?\n");
}

TEST(ConfigSpec, SuggestsTheFieldThatANameIsPartOf) {
  EXPECT_EQ(lint("client: {url: a, body: 1}", client{}),
            "1:18: client.body: unknown field; did you mean \"max_body\"?\n");
}

TEST(ConfigSpec, RefusesMissingValuesAndWrongShapes) {
  EXPECT_EQ(lint("client: {url: }", client{}), "1:10: client.url: needs a value\n");
  EXPECT_EQ(lint("client: {url: ''}", client{}), "1:15: client.url: must not be empty\n");
  EXPECT_EQ(lint("client: {url: [a]}", client{}),
            "1:15: client.url: expected a string, not a list; write one value, in quotes if it "
            "starts with [ or {\n");
  EXPECT_EQ(lint("client: a", client{}),
            "1:9: client: expected a map of fields, not \"a\"; write them like \"url: ...\"\n");
  EXPECT_EQ(lint("nothing: {a: 1}", nothing{}),
            "1:11: nothing.a: unknown field; none is allowed here\n");
}

TEST(ConfigSpec, SaysHowToFixAValue) {
  const entries cases{
      {"verb: PSOT", R"(3:9: client.verb: unknown option "PSOT"; did you mean "POST"?)"},
      {"compression: brotli",
       R"(3:16: client.compression: unknown option "brotli"; expected one of: none, gzip)"},
      {"retries: 1.5", R"(3:12: client.retries: expected an integer, not "1.5")"},
      {"retries: 256", "3:12: client.retries: must be at most 255"},
      {"retries: -1", "3:12: client.retries: must be at least 0"},
      {"retries: 99999999999999999999", "3:12: client.retries: must be at most 255"},
      {"max_body: 5", "3:13: client.max_body: must be at least 1KiB"},
      {"max_body: 1M",
       R"(3:13: client.max_body: expected a size, not "1M"; write it like 1048576, 16MiB or 1MB)"},
      {"ratio: nan", R"(3:10: client.ratio: expected a number, not "nan")"},
      {"ratio: 1.5", "3:10: client.ratio: must be at most 1"},
      {"verbose: 1", R"(3:12: client.verbose: expected true or false, not "1")"},
      {"timeout: 5", R"(3:12: client.timeout: expected a duration, not "5"; write 5s)"},
      {"timeout: 5 S", R"(3:12: client.timeout: expected a duration, not "5 S"; write 5s)"},
      {"timeout: 2 D", R"(3:12: client.timeout: expected a duration, not "2 D"; write 2d)"},
      {"timeout: -1s", "3:12: client.timeout: must not be negative"},
      {"wait: {first: 0}", "3:17: client.wait.first: must be at least 1ms"},
      {"drop_on: 404",
       R"(3:12: client.drop_on: expected a list, not "404"; write it as a list, in [brackets])"},
      {"drop_on: [404, 99]", "3:18: client.drop_on.1: must be at least 100"},
      {"headers: [a]",
       R"(3:12: client.headers: expected a map, not a list; write it as "key: value" lines)"},
  };
  for (const auto& [line, problem] : cases) EXPECT_EQ(lint_field(line), problem + '\n');
}

TEST(ConfigSpec, ConditionsReportAtTheirField) {
  EXPECT_EQ(lint("client:\n  retries: 200\n  wait: {first: 1h}\n  url: 'ftp:a'\n", client{}),
            "2:12: warning: client.retries: is a lot\n"
            "3:17: client.wait.first: must not exceed longest\n"
            "4:8: client.url: cannot be FTP\n");
  EXPECT_EQ(lint_field("wait: {longest: 1ms}"),
            "3:3: client.wait.first: must not exceed longest\n");
}

TEST(ConfigSpec, ConditionsWaitForTheFieldsToParse) {
  EXPECT_EQ(lint("client: {url: 'ftp:a', retries: x}", client{}),
            "1:33: client.retries: expected an integer, not \"x\"\n");
}

TEST(ConfigSpec, AWarningLeavesTheConfigUsable) {
  diagnostics problems;
  context ctx{problems};
  client out;
  EXPECT_TRUE(read(load_text("{url: a, retries: 200}", {}, problems).value(), out, ctx));
  EXPECT_FALSE(problems.empty());
  EXPECT_FALSE(problems.has_errors());
}

TEST(ConfigSpec, NeverEchoesTheEnvironment) {
  const auto options = with_variables({{"S", "5"}, {"L", "[secret]"}});
  EXPECT_EQ(lint_field("timeout: ${S}\n  verb: x${S}\n  drop_on: ${L}", options),
            "3:12: client.timeout: expected a duration, not the value from the environment; write "
            "it like 500ms, 5s or 1h30m\n"
            "4:9: client.verb: expected one of GET, POST, not the value from the environment\n"
            "5:12: client.drop_on.0: expected an integer, not the value from the environment\n");
}

TEST(ConfigSpec, AStringTakesJsonFromAVariableAsText) {
  client read;
  ASSERT_EQ(lint("client: {url: ${A}}", read, with_variables({{"A", R"({"a": 1})"}})), "");
  EXPECT_EQ(read.url, R"({"a": 1})");
}

TEST(ConfigSpec, AnUnsetVariableSkipsOnlyItsOwnField) {
  auto options = with_variables({});
  options.skip_env_var_check = true;
  EXPECT_EQ(lint_field("retries: ${U}\n  drop_on: ${U}\n  wait: ${U}\n  ratio: x", options),
            "6:10: client.ratio: expected a number, not \"x\"\n");
}

TEST(ConfigSpec, BlamesTheFlagThatSetAValue) {
  auto options = with_variables({});
  options.overrides = {"client.retries=x"};
  EXPECT_EQ(lint_field("ratio: 2", options),
            "3:10: client.ratio: must be at most 1\n"
            "-s client.retries: client.retries: expected an integer, not \"x\"\n");
}

TEST(ConfigSpec, AWholeValueUsesACustomCodec) {
  EXPECT_EQ(lint("say:\n  - fine\n  - |\n    one\n    two!\n", say{}), "5:8: say.1: no shouting\n");
  EXPECT_EQ(lint("say: []", say{}), "1:6: say: must not be empty\n");
  EXPECT_EQ(lint("say:", say{}), "1:1: say: needs a value\n");
}

TEST(ConfigSpec, AProblemBehindAnAliasIsReportedOnce) {
  EXPECT_EQ(lint("b: {branches: [&n {branchs: []}, *n]}", branch{}),
            "1:20: b.branches.0.branchs: unknown field; did you mean \"branches\"?\n");
}

TEST(ConfigSpec, AConditionOnAnUndeclaredFieldIsABug) {
  EXPECT_THROW(schema_of<careless>(), std::logic_error);
}

TEST(ConfigMarkdown, ListsFieldsWithTheirDefaults) {
  EXPECT_EQ(to_markdown(schema_of<client>()), R"(Calls a server.

| Field | Type | Default | Description |
|---|---|---|---|
| `url` | string | required | Where to. |
| `verb` | string | `POST` | The method. One of `GET`, `POST`. |
| `retries` | integer | `3` | Tries \| repeats. |
| `max_body` | size | `16MiB` | Largest body. At least 1KiB. |
| `ratio` | number | `0.5` | A share. At most 1. |
| `verbose` | bool | `false` | Logs more. |
| `compression` | string | `none` | Packing. One of `none`, `gzip`. |
| `timeout` | duration | `5s` | Patience. |
| `drop_on` | list of integer | `[]` | Statuses. At least 100. At most 599. |
| `headers` | map of string | `{Accept: "*/*"}` | Sent along. |
| `wait` | object |  | Between tries. |
| `wait.first` | duration | `1s` | The first wait. At least 1ms. |
| `wait.longest` | duration | `30s` | The longest wait. |

Bento fields that eddy does not support: `wait.jitter`, `tls`.

```yaml
client:
  url: a
  verb: GET
```
)");
}

TEST(ConfigMarkdown, ShowsAWholeValue) {
  EXPECT_EQ(to_markdown(schema_of<say>()), R"(Speaks.

| Field | Type | Default | Description |
|---|---|---|---|
| (the value) | list of sentence | required | What to say. |

```yaml
say: [hello]
```

Given `a`, this gives `hello`.
)");
}

TEST(ConfigMarkdown, ListsARecursiveStructOnce) {
  EXPECT_EQ(to_markdown(schema_of<branch>()),
            "| Field | Type | Default | Description |\n|---|---|---|---|\n"
            "| `branches` | list of object | `[]` | More. |\n");
}

}  // namespace
}  // namespace test
}  // namespace eddy::config
