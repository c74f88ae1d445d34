#include "bloblang/examples.hpp"

#include <algorithm>

#include "core/base/text.hpp"

namespace eddy::bloblang {
namespace {

constexpr example all_examples[] = {
    // Arrays
    {"append", R"(["a"].append("b", "c"))", R"(["a","b","c"])"},
    {"concat", "[1].concat([2, 3], [4])", "[1,2,3,4]"},
    {"enumerated", R"(["a"].enumerated())", R"([{"index":0,"value":"a"}])"},
    {"find", R"(["a", "b", "b"].find("b"))", "1"},
    {"find_all", R"(["a", "b", "b"].find_all("b"))", "[1,2]"},
    {"flatten", "[1, [2, [3]]].flatten()", "[1,2,[3]]"},
    {"join", R"(this.tags.join(", "))", "new, eu"},
    {"zip", R"(["a", "b"].zip([1, 2]))", R"([["a",1],["b",2]])"},

    // Caches
    {"cache_get", R"(cache_get("users", "7").string())", "ada"},
    {"cache_set",
     "let stored = cache_set(\"users\", \"8\", \"bob\")\n"
     "root = cache_get(\"users\", \"8\")",
     "bob"},
    {"cache_add", R"(cache_add("users", "7", "eve").catch("taken"))", "taken"},
    {"cache_delete",
     "let removed = cache_delete(\"users\", \"7\")\n"
     "root = cache_get(\"users\", \"7\").catch(\"gone\")",
     "gone"},

    // Compression and documents
    {"compress decompress", R"("hello".compress("zstd").decompress("zstd"))", "hello"},
    {"parse_csv", R"("id,name\n7,ada".parse_csv())", R"([{"id":"7","name":"ada"}])"},
    {"parse_csv", R"("7;ada".parse_csv(parse_header_row: false, delimiter: ";"))",
     R"([["7","ada"]])"},
    {"parse_xml", R"("<user id='7'><name>ada</name></user>".parse_xml())",
     R"({"user":{"-id":"7","name":"ada"}})"},
    {"format_xml", R"({"user": {"-id": 7, "name": "ada"}}.format_xml(no_indent: true))",
     R"(<user id="7"><name>ada</name></user>)"},
    {"parse_yaml", R"("tags: [new, eu]".parse_yaml())", R"({"tags":["new","eu"]})"},
    {"format_yaml", "this.format_yaml().trim()",
     "id: 7\n"
     "tags:\n"
     "    - new\n"
     "    - eu"},
    {"parse_msgpack", R"("81a16107".decode("hex").parse_msgpack())", R"({"a":7})"},
    {"format_msgpack", R"([true, "a"].format_msgpack().encode("hex"))", "92c3a161"},
    {"json_schema", R"(this.json_schema("""{"required": ["name"]}""").catch("refused"))",
     "refused"},

    // Control and errors
    {"apply",
     "map double { root = this * 2 }\n"
     "root = this.id.apply(\"double\")",
     "14"},
    {"bloblang", R"(this.bloblang("root.next = this.id + 1"))", R"({"next":8})"},
    {"catch", R"(this.name.uppercase().catch("nobody"))", "nobody"},
    {"deleted",
     "root = this\n"
     "root.tags = deleted()",
     R"({"id":7})"},
    {"nothing",
     "root.id = 1\n"
     "root.id = nothing()",
     R"({"id":1})"},
    {"error errored", "if errored() { error() }", "the service is down"},
    {"error_source_label", "error_source_label()", "lookup"},
    {"error_source_path", "error_source_path()", "pipeline.processors.0"},
    {"error_source_type", "error_source_type()", "http"},
    {"not_empty", R"("".not_empty().catch("blank"))", "blank"},
    {"not_null", "this.name.not_null().catch(why -> why)", "field `this.name`: value is null"},
    {"or", R"(this.name.or("nobody"))", "nobody"},
    {"throw", R"(throw("no name").catch(why -> why))", "no name"},

    // Encoding
    {"encode", R"("hi?".encode("base64url"))", "aGk_"},
    {"decode", R"("6869".decode("hex").string())", "hi"},
    {"hash", R"("abc".hash("md5").encode("hex"))", "900150983cd24fb0d6963f7d28e17f72"},
    {"hash", R"("abc".hash("hmac_sha1", "key").encode("base64"))", "T9CyFSdu8S8rPkyOysKBFJi2Vvw="},
    {"parse_json", R"("[1.50]".parse_json())", "[1.5]"},
    {"format_json", R"(this.tags.format_json("  "))",
     "[\n"
     "  \"new\",\n"
     "  \"eu\"\n"
     "]"},
    {"parse_url",
     R"("https://example.com/a%20b?c=1".parse_url().with("host", "path", "raw_query"))",
     R"({"host":"example.com","path":"/a b","raw_query":"c=1"})"},
    {"parse_form_url_encoded", R"("q=a+b&n=1&n=2".parse_form_url_encoded())",
     R"({"n":["1","2"],"q":"a b"})"},

    // Cryptography
    {"encrypt_aes decrypt_aes",
     "let key = \"0123456789abcdef\"\n"
     "root = \"hello\".encrypt_aes(\"gcm\", $key, \"used-once-12\").decrypt_aes(\"gcm\", $key, "
     "\"used-once-12\")",
     "hello"},
    {"compare_bcrypt",
     R"("sesame".compare_bcrypt("$2b$04$0123456789abcdefghijkeu1bVu5BU16XTMgDSu7y0RDrH0DxlJp2"))",
     "true"},
    {"compare_argon2",
     R"("sesame".compare_argon2("$argon2id$v=19$m=64,t=1,p=1$c2FsdHNhbHQ$xTju7MnCELQaDTv9VU+SCg"))",
     "true"},
    {"sign_jwt_hs256 parse_jwt_hs256",
     R"({"sub": "ada"}.sign_jwt_hs256(env("SECRET")).parse_jwt_hs256(env("SECRET")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_hs384 parse_jwt_hs384",
     R"({"sub": "ada"}.sign_jwt_hs384(env("SECRET")).parse_jwt_hs384(env("SECRET")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_hs512 parse_jwt_hs512",
     R"({"sub": "ada"}.sign_jwt_hs512(env("SECRET")).parse_jwt_hs512(env("SECRET")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_rs256 parse_jwt_rs256",
     R"({"sub": "ada"}.sign_jwt_rs256(env("RSA_KEY")).parse_jwt_rs256(env("RSA_PUBLIC")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_rs384 parse_jwt_rs384",
     R"({"sub": "ada"}.sign_jwt_rs384(env("RSA_KEY")).parse_jwt_rs384(env("RSA_PUBLIC")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_rs512 parse_jwt_rs512",
     R"({"sub": "ada"}.sign_jwt_rs512(env("RSA_KEY")).parse_jwt_rs512(env("RSA_PUBLIC")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_es256 parse_jwt_es256",
     R"({"sub": "ada"}.sign_jwt_es256(env("P256_KEY")).parse_jwt_es256(env("P256_PUBLIC")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_es384 parse_jwt_es384",
     R"({"sub": "ada"}.sign_jwt_es384(env("P384_KEY")).parse_jwt_es384(env("P384_PUBLIC")))",
     R"({"sub":"ada"})"},
    {"sign_jwt_es512 parse_jwt_es512",
     R"({"sub": "ada"}.sign_jwt_es512(env("P521_KEY")).parse_jwt_es512(env("P521_PUBLIC")))",
     R"({"sub":"ada"})"},

    // Environment
    {"env", R"(env("NOT_SET").or("default"))", "default"},
    {"hostname", "hostname().type()", "string"},
    {"file", R"(file("bench/data/order.json").parse_json().id)", "ord_8f3a1c"},
    {"file_rel", R"(file_rel("bench/data/order.json").type())", "bytes"},
    {"file_rel_json", R"(file_rel_json("bench/data/order.json").customer.id)", "4211"},

    // Iteration
    {"all", "[1, 2].all(n -> n > 1)", "false"},
    {"any", "[1, 2].any(n -> n > 1)", "true"},
    {"filter", "[1, 2, 3].filter(n -> n != 2)", "[1,3]"},
    {"filter", R"(this.filter(pair -> pair.key != "tags"))", R"({"id":7})"},
    {"find_by", "[1, 5, 9].find_by(n -> n > 3)", "1"},
    {"find_all_by", "[1, 5, 9].find_all_by(n -> n > 3)", "[1,2]"},
    {"fold", "[1, 2, 3].fold(10, step -> step.tally * step.value)", "60"},
    {"key_values", R"({"a": 1}.key_values())", R"([{"key":"a","value":1}])"},
    {"map_each", "this.tags.map_each(tag -> tag.uppercase())", R"(["NEW","EU"])"},
    {"map_each", R"({"a": 1, "b": 2}.map_each(pair -> pair.value * 10))", R"({"a":10,"b":20})"},
    {"map_each_key", R"({"a": 1}.map_each_key(key -> "x_" + key))", R"({"x_a":1})"},
    {"sort", "[2, 3, 1].sort()", "[1,2,3]"},
    {"sort", "[2, 3, 1].sort(pair -> pair.left > pair.right)", "[3,2,1]"},
    {"sort_by", "this.tags.sort_by(tag -> tag.length())", R"(["eu","new"])"},
    {"unique", R"(["a", "A", "b"].unique(text -> text.lowercase()))", R"(["a","b"])"},

    // Message
    {"batch_index batch_size", R"("%d of %d".format(batch_index() + 1, batch_size()))", "1 of 2"},
    {"content", "content().length()", "28"},
    {"cookie", R"(cookie("theme"))", "dark"},
    {"header", R"(header("x-region"))", "eu"},
    {"header_values", R"([header_values("x-region"), header_values("x-zone")])", R"([["eu"],[]])"},
    {"query_values", R"(query_values("page"))", R"(["2"])"},
    {"path_param", R"(path_param("user"))", "7"},
    {"query", R"(query("page").number() + 1)", "3"},
    {"client_ip", "client_ip()", "192.0.2.1"},
    {"claim", R"(claim("sub"))", "ada"},
    {"request_id", "request_id().length()", "32"},
    {"json", R"(json("tags.0"))", "new"},
    {"from", R"(json("id").from(1))", "8"},
    {"from_all", R"(json("id").from_all())", "[7,8]"},
    {"metadata", R"(metadata("X-Region"))", "eu"},
    {"metadata_values", R"(metadata_values("X-Region"))", R"(["eu"])"},
    {"meta", R"(meta("page"))", "2"},
    {"root_meta",
     "meta page = 5\n"
     "root = [meta(\"page\"), root_meta(\"page\")]",
     R"(["2","5"])"},
    {"flow_id", "[flow_id()]", R"([""])"},
    {"tracing_id", "tracing_id()", "00000000000000000000000000000000"},
    {"tracing_span", "tracing_span()", "{}"},

    // Numbers
    {"abs", "(-2.5).abs()", "2.5"},
    {"ceil floor round", "[2.5.floor(), 2.5.round(), 2.1.ceil()]", "[2,3,3]"},
    {"sin cos tan", "[0.sin(), 0.cos(), 0.tan()]", "[0,1,0]"},
    {"log", "1.log()", "0"},
    {"log10", "1000.log10().round()", "3"},
    {"max min sum",
     "let all = [4, 1, 7]\n"
     "root = [$all.min(), $all.max(), $all.sum()]",
     "[1,7,12]"},
    {"pi", "pi()", "3.141592653589793"},
    {"pow", "2.pow(10)", "1024"},
    {"cosine_similarity", "cosine_similarity([3, 4], [4, 3])", "0.96"},
    {"parse_big_decimal", R"("07cf".decode("hex").parse_big_decimal(2))", "19.99"},

    // Objects
    {"assign", R"({"a": 1, "b": 1}.assign({"b": 2}))", R"({"a":1,"b":2})"},
    {"merge", R"({"a": 1, "b": 1}.merge({"b": 2}))", R"({"a":1,"b":[1,2]})"},
    {"squash", R"([{"a": 1}, {"a": 2, "b": 3}].squash())", R"({"a":[1,2],"b":3})"},
    {"collapse", "this.collapse()", R"({"id":7,"tags.0":"new","tags.1":"eu"})"},
    {"explode", R"(this.explode("tags"))", R"([{"id":7,"tags":"new"},{"id":7,"tags":"eu"}])"},
    {"exists", R"(this.exists("tags.2"))", "false"},
    {"get", R"(this.get("tags.1"))", "eu"},
    {"set", R"({}.set("user.id", 7))", R"({"user":{"id":7}})"},
    {"keys", "this.keys()", R"(["id","tags"])"},
    {"values", "this.values()", R"([7,["new","eu"]])"},
    {"with", R"(this.with("id"))", R"({"id":7})"},
    {"without", R"(this.without("id"))", R"({"tags":["new","eu"]})"},
    {"diff", R"(this.diff(this.set("id", 8)))",
     R"([{"From":7,"Path":["id"],"To":8,"Type":"update"}])"},
    {"patch", R"(this.patch([{"Type": "delete", "Path": ["tags", "0"]}]))",
     R"({"id":7,"tags":["eu"]})"},
    {"json_path", R"(this.json_path("$.tags[?(@ != 'new')]"))", R"(["eu"])"},

    // Regular expressions
    {"re_match", R"("a1".re_match("^[a-z][0-9]$"))", "true"},
    {"re_find_all", R"("a1 b2".re_find_all("[0-9]"))", R"(["1","2"])"},
    {"re_find_all_submatch", R"x("a1 b2".re_find_all_submatch("[a-z]([0-9])"))x",
     R"([["a1","1"],["b2","2"]])"},
    {"re_find_object", R"x("a1 b2".re_find_object("[a-z](?<n>[0-9])"))x", R"({"0":"a1","n":"1"})"},
    {"re_find_all_object", R"x("a1 b2".re_find_all_object("[a-z](?P<n>[0-9])"))x",
     R"([{"0":"a1","n":"1"},{"0":"b2","n":"2"}])"},
    {"re_replace_all", R"x("a1 b2".re_replace_all("([a-z])([0-9])", "$2$1"))x", "1a 2b"},

    // Sequences and IDs
    {"range", "range(0, 6, 2)", "[0,2,4]"},
    {"count", R"([count("a"), count("a"), count("b")])", "[1,2,1]"},
    {"counter", "range(0, 3).map_each(counter(max: 2))", "[1,2,1]"},
    {"random_int", "random_int(min: 1, max: 6) <= 6", "true"},
    {"uuid_v4", R"(uuid_v4().split("-").map_each(part -> part.length()))", "[8,4,4,4,12]"},
    {"ksuid", R"(ksuid().re_match("^[0-9A-Za-z]{27}$"))", "true"},
    {"ulid", R"([ulid().length(), ulid("hex").length()])", "[26,32]"},
    {"nanoid", R"(nanoid(6, "01").re_match("^[01]{6}$"))", "true"},
    {"snowflake_id", "snowflake_id().number() < snowflake_id().number()", "true"},

    // Strings
    {"capitalize", R"("ada LOVELACE".capitalize())", "Ada Lovelace"},
    {"lowercase", R"("École".lowercase())", "école"},
    {"uppercase", R"("École".uppercase())", "ÉCOLE"},
    {"escape_html", R"("a < b".escape_html())", "a &lt; b"},
    {"unescape_html", R"("caf&eacute;".unescape_html())", "café"},
    {"strip_html", R"("<p>Hi <b>you</b></p>".strip_html(["b"]))", "Hi <b>you</b>"},
    {"escape_url_query", R"("a b&c".escape_url_query())", "a+b%26c"},
    {"unescape_url_query", R"("a+b%26c".unescape_url_query())", "a b&c"},
    {"filepath_join", R"(["logs/", "old", "..", "a.txt"].filepath_join())", "logs/a.txt"},
    {"filepath_split", R"("logs/a.txt".filepath_split())", R"(["logs/","a.txt"])"},
    {"format", R"("%s-%04d: %.2f".format("order", this.id, 1.5))", "order-0007: 1.50"},
    {"has_prefix", R"("order-7".has_prefix("order"))", "true"},
    {"has_suffix", R"("a.txt".has_suffix(".csv"))", "false"},
    {"index_of", R"("order-7".index_of("-"))", "5"},
    {"quote", R"("a\tb".quote())", R"("a\tb")"},
    {"unquote", R"("\"a b\"".unquote())", "a b"},
    {"repeat", R"("ab".repeat(3))", "ababab"},
    {"replace_all", R"("a-b-c".replace_all("-", "/"))", "a/b/c"},
    {"replace_all_many", R"("a-b".replace_all_many(["a", "1", "b", "2"]))", "1-2"},
    {"reverse", R"("abc".reverse())", "cba"},
    {"slug", R"("Crème & Sugar!".slug())", "creme-and-sugar"},
    {"slug", R"("Größe & Maß".slug("de"))", "groesse-und-mass"},
    {"trim", R"("--a-b--".trim("-"))", "a-b"},
    {"trim_prefix", R"("order-7".trim_prefix("order-"))", "7"},
    {"trim_suffix", R"("a.txt".trim_suffix(".txt"))", "a"},
    {"contains", R"(this.tags.contains("eu"))", "true"},
    {"index", "this.tags.index(-1)", "eu"},
    {"length", R"([this.tags.length(), "é".length()])", "[2,2]"},
    {"slice", R"("order-7".slice(0, -2))", "order"},
    {"split", R"("a,,b".split(","))", R"(["a","","b"])"},
    {"split_by", "[1, 0, 2, 3].split_by(n -> n == 0)", "[[1],[2,3]]"},

    // Time
    {"now", "now().ts_unix() <= timestamp_unix()", "true"},
    {"timestamp_unix", "timestamp_unix().string().length()", "10"},
    {"timestamp_unix_milli", "timestamp_unix_milli().string().length()", "13"},
    {"timestamp_unix_micro", "timestamp_unix_micro().string().length()", "16"},
    {"timestamp_unix_nano", "timestamp_unix_nano().string().length()", "19"},
    {"parse_duration", R"("1m30s".parse_duration() / 1000000000)", "90"},
    {"parse_duration_iso8601", R"("P1DT1H".parse_duration_iso8601() / 1000000000)", "90000"},
    {"ts_format", R"(1720000000.ts_format("Mon 2 Jan 2006, 15:04 MST", "Europe/Paris"))",
     "Wed 3 Jul 2024, 11:46 CEST"},
    {"ts_strftime", R"("2024-07-03T09:05:00Z".ts_strftime("%-d/%m/%Y %H:%M"))", "3/07/2024 09:05"},
    {"ts_parse", R"("03.07.2024".ts_parse("02.01.2006").string())", "2024-07-03T00:00:00Z"},
    {"ts_strptime", R"("3 Jul 2024 +0200".ts_strptime("%d %b %Y %z").string())",
     "2024-07-03T00:00:00+02:00"},
    {"ts_tz", R"("2024-07-03T09:05:00Z".ts_tz("Asia/Tokyo").string())",
     "2024-07-03T18:05:00+09:00"},
    {"ts_round", R"("2024-07-03T09:08:00Z".ts_round("15m".parse_duration()).string())",
     "2024-07-03T09:15:00Z"},
    {"ts_sub", R"("2024-07-03T09:05:00Z".ts_sub("2024-07-03T11:04:59+02:00"))", "1000000000"},
    {"ts_add_iso8601", R"("2024-07-03T09:05:00Z".ts_add_iso8601("P1M1D").string())",
     "2024-08-04T09:05:00Z"},
    {"ts_sub_iso8601", R"("2024-07-03T09:05:00Z".ts_sub_iso8601("PT10M").string())",
     "2024-07-03T08:55:00Z"},
    {"ts_unix", R"("1970-01-01T00:01:00.5Z".ts_unix())", "60"},
    {"ts_unix_milli", R"("1970-01-01T00:01:00.5Z".ts_unix_milli())", "60500"},
    {"ts_unix_micro", R"("1970-01-01T00:01:00.5Z".ts_unix_micro())", "60500000"},
    {"ts_unix_nano", R"("1970-01-01T00:01:00.5Z".ts_unix_nano())", "60500000000"},

    // Types
    {"array", "[this.id.array(), this.tags.array()]", R"([[7],["new","eu"]])"},
    {"bool", R"(["true".bool(), "maybe".bool(false)])", "[true,false]"},
    {"bytes", R"("A".bytes().index(0))", "65"},
    {"number", R"(["1.5".number(), "many".number(0)])", "[1.5,0]"},
    {"string", "[this.tags.string()]", R"(["[\"new\",\"eu\"]"])"},
    {"type", "this.tags.type()", "array"},
    {"float32", "16777217.float32()", "16777216"},
    {"float64", R"("2.5".float64())", "2.5"},
    {"int8 uint8", R"([200.uint8(), 200.int8().catch("too big")])", R"([200,"too big"])"},
    {"int16 uint16", R"(["0xffff".uint16(), "-300".int16()])", "[65535,-300]"},
    {"int32 uint32", R"([7.0.int32(), 7.5.uint32().catch("not whole")])", R"([7,"not whole"])"},
    {"int64 uint64", R"(["-1".int64(), "18446744073709551615".uint64()])",
     "[-1,18446744073709551615]"},
};

}  // namespace

bool example::is_for(std::string_view name) const {
  const auto names = split_list(shows, ' ');
  return std::ranges::find(names, name) != names.end();
}

std::span<const example> examples() { return all_examples; }

}  // namespace eddy::bloblang
