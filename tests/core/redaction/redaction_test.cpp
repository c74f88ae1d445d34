#include <random>

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <re2/re2.h>

#include "core/encoding/charset.hpp"
#include "redaction_samples.hpp"

namespace eddy::redaction {
namespace {

using samples::hiding;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view json_type = "application/json";
constexpr std::string_view form_type = "application/x-www-form-urlencoded";
constexpr std::string_view parts_type = "multipart/form-data; boundary=b";

std::string redacted(const rules& wanted, std::string_view text, std::string_view type = json_type,
                     const credential_names* credentials = nullptr, const limits& bounds = {}) {
  const auto changed = redactor{wanted, credentials, bounds}.body(text, type);
  return changed ? changed->value_or(std::string{text}) : "error: " + changed.error().summary;
}

std::string without_ssn(std::string_view text, std::string_view type = json_type) {
  return redacted(hiding({"ssn"}), text, type);
}

std::string without_credentials(std::string_view text, std::string_view type = {}) {
  const credential_names names;
  return redacted(rules::none(), text, type, &names);
}

std::string form_part(std::string_view name, std::string_view content, std::string_view more = {}) {
  return fmt::format("--b\r\nContent-Disposition: form-data; name=\"{}\"\r\n{}\r\n{}\r\n", name,
                     more, content);
}

TEST(Redaction, AValueOfAnyKindIsMaskedAndTheRestStays) {
  EXPECT_EQ(without_ssn(R"({ "z":1.10e2, "Ssn" :[1,{"a":"}"}],"ssn":-5,"ssn":null, "s":"\/ssn" })"),
            R"({ "z":1.10e2, "Ssn" :"***","ssn":"***","ssn":"***", "s":"\/ssn" })");
  EXPECT_EQ(without_ssn("\xef\xbb\xbf{\"n\":\"Jos\xe9\",\"ssn\":\"a\\\"\xff\"}"),
            "\xef\xbb\xbf{\"n\":\"Jos\xe9\",\"ssn\":\"***\"}");
}

TEST(Redaction, APathStartsAtTheTopInEveryFormat) {
  const auto paths = hiding({"card.number", "items.*.iban", "tags.1"});
  EXPECT_EQ(redacted(paths, R"([{"card":{"number":1},"o":{"card":{"number":2}},"number":3}])"),
            R"([{"card":{"number":"***"},"o":{"card":{"number":2}},"number":3}])");
  EXPECT_EQ(redacted(paths, R"({"items":[{"iban":1},{"x":{"iban":2}}],"tags":[0,1,2]})"),
            R"({"items":[{"iban":"***"},{"x":{"iban":2}}],"tags":[0,"***",2]})");
  EXPECT_EQ(redacted(paths, "card[number]=1&items[][iban]=2&items.0.iban=3&number=4", form_type),
            "card[number]=***&items[][iban]=***&items.0.iban=***&number=4");
  EXPECT_EQ(redacted(paths, "<o><card number='1'/><items><i><iban>2</iban></i></items></o>", ""),
            "<o><card number='***'/><items><i><iban>***</iban></i></items></o>");
  EXPECT_EQ(redacted(paths, "<o><items><iban>1</iban></items></o>", ""),
            "<o><items><iban>***</iban></items></o>");
  EXPECT_EQ(redacted(paths, R"({"card":"{\"number\":1}","x":"{\"card\":{\"number\":2}}"})"),
            R"({"card":"{\"number\":\"***\"}","x":"{\"card\":{\"number\":\"***\"}}"})");
}

TEST(Redaction, ANameOutsideAsciiMatchesInAnyCaseAndCharset) {
  const auto wanted = hiding({"contraseña"});
  EXPECT_EQ(redacted(wanted, R"({"CONTRASEÑA":1,"contrase\u00f1a":2})"),
            R"({"CONTRASEÑA":"***","contrase\u00f1a":"***"})");
  EXPECT_EQ(redacted(wanted, "contrase%F1a=1", form_type), "contrase%F1a=***");
}

TEST(Redaction, RemovalLeavesAValidDocument) {
  const auto wanted = hiding({"ssn", "tags.*"}, action::remove);
  EXPECT_EQ(redacted(wanted, R"({"ssn":1, "ssn":2, "a":{"ssn":3}, "ssn":4, "b":5,"tags":[1,2]})"),
            R"({"a":{}, "b":5,"tags":[]})");
  EXPECT_EQ(redacted(wanted, "ssn=1&a=2&ssn=3&b=4&ssn=5", form_type), "a=2&b=4");
  EXPECT_EQ(redacted(wanted, "<a ssn='1' b='2'><ssn><c/></ssn><d/></a>", "text/xml"),
            "<a b='2'><d/></a>");
  EXPECT_EQ(redacted(wanted, form_part("ssn", "1") + form_part("a", "2") + "--b--", parts_type),
            form_part("a", "2") + "--b--");
  EXPECT_EQ(redacted(wanted, form_part("ssn", "1") + "--b--", parts_type),
            form_part("ssn", "") + "--b--");
}

TEST(Redaction, AValueHasOneHashInEveryFormat) {
  const auto wanted = hiding({"ssn"}, action::hash);
  // HMAC-SHA256 under "key", as Python's hmac module gives it.
  const std::string hash = "cfae67f031d2e82f69d1aa5012273faf883cc4b841b17ce2e76fa000d19fce5f";
  EXPECT_EQ(redacted(wanted, R"({"ssn":"a\u0020b"})"), R"({"ssn":")" + hash + R"("})");
  EXPECT_EQ(redacted(wanted, "ssn=a+b", form_type), "ssn=" + hash);
  EXPECT_EQ(redacted(wanted, "<ssn>a&#32;b</ssn>", "text/xml"), "<ssn>" + hash + "</ssn>");
  EXPECT_EQ(redacted(wanted, R"({"ssn":12})"), redacted(wanted, R"({"ssn":"12"})"));
}

TEST(Redaction, PatternsSeeTextWithoutItsEscapes) {
  const rules wanted{
      .patterns = {std::make_shared<RE2>(R"(\b\d{4}\b)"), std::make_shared<RE2>(R"(\d\d x@y)")}};
  EXPECT_EQ(redacted(wanted, R"({"1234":1234,"a":"\u00e9\n12\u00334\t12345","b":"1234 x@y!"})"),
            R"({"1234":1234,"a":"\u00e9\n***\t12345","b":"***!"})");
  EXPECT_EQ(redacted(wanted, "a=x%201234+y", form_type), "a=x%20***+y");
  EXPECT_EQ(redacted(wanted, std::string{"\xff\0 1234", 7}, "image/png"),
            (std::string{"\xff\0 ***", 6}));
}

TEST(Redaction, AWrongLabelHidesNoJson) {
  for (const auto* type : {"", "text/plain", "text/xml", "text/event-stream", "multipart/mixed",
                           "application/x-www-form-urlencoded", "text/plain; charset=utf-16"}) {
    EXPECT_EQ(without_ssn(R"( {"ssn":1})", type), R"( {"ssn":"***"})") << type;
  }
  EXPECT_EQ(without_ssn(R"({"a":oops,"b":"x,"ssn":"1","ssn":NaN,"ssn":[1,)", ""),
            R"({"a":oops,"b":"x,"ssn":"***","ssn":"***","ssn":"***")");
  EXPECT_EQ(without_ssn(R"(cb({"ssn":1});)", "text/javascript"), R"(cb({"ssn":"***"});)");
  EXPECT_EQ(without_ssn("[INFO] my ssn: 1, ssn=2", "text/plain"), "[INFO] my ssn: 1, ssn=2");
}

TEST(Redaction, ABodyInAnotherCharsetStaysInIt) {
  for (const auto* charset : {"utf-16le", "utf-16be"}) {
    const auto in = [&](const std::string& text) { return from_utf8(text, charset).value(); };
    EXPECT_EQ(without_ssn(in("\ufeff{\"é\":0,\"ssn\":1}"), ""),
              in("\ufeff{\"é\":0,\"ssn\":\"***\"}"));
    EXPECT_EQ(without_ssn(in(R"({"ssn":1})"), ""), in(R"({"ssn":"***"})"));
  }
  // The second byte of this character is a backslash.
  EXPECT_EQ(without_ssn("{\"a\":\"\x95\x5c\",\"ssn\":1}", "application/json; charset=Shift_JIS"),
            "{\"a\":\"\x95\x5c\",\"ssn\":\"***\"}");
}

TEST(Redaction, WhatCannotBeReadAsItsTypeIsAnError) {
  EXPECT_EQ(without_ssn("{'ssn':1}"),
            "error: the JSON is not valid at byte 2: expected a name in double quotes");
  EXPECT_EQ(without_ssn("{}\nssn=1", "application/x-ndjson"),
            "error: the JSON is not valid at byte 4: expected a value");
  EXPECT_EQ(without_ssn("<a><ssn>1</a>", "application/soap+xml"),
            "error: the XML is not valid at byte 12");
  EXPECT_THAT(without_ssn("<!DOCTYPE a [<!ENTITY e '1'>]><ssn>&e;</ssn>", "text/xml"),
              StartsWith("error: the XML declares entities"));
  EXPECT_EQ(without_ssn("data: 1\n\nmy ssn is 1", "text/event-stream"),
            "error: line 3 is no field of an event stream");
  EXPECT_EQ(without_ssn("ssn=1", parts_type), "error: the multipart body lacks its boundary");
  EXPECT_EQ(
      without_ssn(form_part("a", "e30=", "Content-Transfer-Encoding: base64\r\n"), parts_type),
      "error: the multipart body has encoded text in a part");
  EXPECT_THAT(without_ssn(std::string(100'000, '[')), HasSubstr("limits.max_json_depth"));
}

TEST(Redaction, AnElementsAttributesGoUnlessTheyDescribeItsText) {
  EXPECT_EQ(without_ssn("<a><ssn v='1'/><ssn t='us'>2</ssn><ssn v='3'><b>4</b></ssn></a>", ""),
            "<a><ssn v='***'/><ssn t='us'>***</ssn><ssn v='***'>***</ssn></a>");
}

TEST(Redaction, APartsLengthFollowsItsContent) {
  EXPECT_EQ(without_ssn(form_part("ssn", "123456789012", "Content-Length: 12\r\n"), parts_type),
            "--b\r\nContent-Disposition: form-data; name=\"ssn\"\r\nContent-Length: 3\r\n\r\n***");
}

TEST(Redaction, WhatIsNestedTooDeeplyIsHiddenWhole) {
  std::string text = "ssn=1";
  for (int level = 0; level < 12; ++level) text = "a=" + percent_encode(text);
  EXPECT_THAT(without_ssn(text, form_type), testing::EndsWith("3D***"));
}

TEST(Redaction, ReplacementsAreBoundedLikeABody) {
  auto wanted = hiding({}, action::hash);
  wanted.patterns = {std::make_shared<RE2>("x")};
  EXPECT_THAT(redacted(wanted, std::string(100, 'x'), "", nullptr, {.max_body_bytes = 1000}),
              HasSubstr("limits.max_body_bytes"));
}

TEST(Redaction, CredentialsAreFoundByNameAndByShape) {
  EXPECT_EQ(without_credentials(R"({"key":"k","code":7,"has_password":true,"pin":1,"token":null})"),
            R"({"key":"k","code":7,"has_password":true,"pin":"***","token":null})");
  EXPECT_EQ(
      without_credentials("Found: <a href=\"https://u:p@h/;jsessionid=1/a?code=2&amp;sig=3#x\">"),
      "Found: <a href=\"https://u:***@h/;jsessionid=***/a?code=***&amp;sig=***#x\">");
  EXPECT_EQ(
      without_credentials(R"({"data":"Bearer eyJhbGciOiJub25lIn0.e30.c2ln","b":"dG9rZW4token=="})"),
      R"({"data":"Bearer ***","b":"dG9rZW4token=="})");
}

TEST(Redaction, CredentialsAreFoundInAssignments) {
  for (std::string text :
       {"user=a\npassword=@\n", "export API_KEY = \"@\"\nB=2", "Server=h;User Id=a;Password=@;",
        "host=h password=@ port=1", "GET / HTTP/1.1\r\nAuthorization: @\r\n\r\n", "{'token': '@'}",
        R"({"query":"mutation { login(user:\"a\", password:\"@\") { token } }"})",
        R"({"code":"@","grant_type":"authorization_code"})", "git clone https://@\x01github.com/a",
        R"({"url":"postgres://u:@)", "assertion=@&oauth_verifier=@"}) {
    const auto with = [&](const char* content) {
      using boost::algorithm::replace_all_copy;
      return replace_all_copy(replace_all_copy(text, "@", content), "\x01", "@");
    };
    EXPECT_EQ(without_credentials(with("hunter2")), with("***"));
  }
}

TEST(Redaction, ProseAndCountsAreNoCredentials) {
  for (const auto* text :
       {R"({"error":"password: must not be blank","tokens":12,"at":"12:30","to":"a@b.example"})",
        "query($password: String!) {\n  password: $password\n}",
        "if password == x; the token: none",
        "see http://host:8080, ssh://git@host or http://[::1]"}) {
    EXPECT_EQ(without_credentials(text), text);
  }
}

TEST(Redaction, ProseAroundAValueStays) {
  EXPECT_EQ(without_ssn("See [x](/b?ssn=2), or /b?ssn=3.", ""),
            "See [x](/b?ssn=***), or /b?ssn=***.");
  EXPECT_EQ(without_ssn(R"(Use {"ssn": 12 and more.)", ""), R"(Use {"ssn": "***" and more.)");
}

TEST(Redaction, CurlsLabelHidesNothing) {
  EXPECT_EQ(without_ssn(form_part("ssn", "1") + "--b--", form_type),
            form_part("ssn", "***") + "--b--");
  EXPECT_THAT(without_ssn(std::string{"\x1f\x8b\x08\0", 4}, form_type), HasSubstr("binary data"));
}

TEST(Redaction, AFilesNameMeetsThePatterns) {
  const rules wanted{.patterns = {std::make_shared<RE2>(R"(\d{4})")}};
  EXPECT_EQ(redacted(wanted, form_part("f\"; filename=\"1234.txt", "") + "--b--", parts_type),
            form_part("f\"; filename=\"***.txt", "") + "--b--");
}

TEST(Redaction, RandomBytesHoldNoCredential) {
  std::mt19937 random{1};
  std::string noise(2'000'000, ' ');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  EXPECT_TRUE(without_credentials(noise) == noise);
}

TEST(Redaction, HiddenPathsAreListedOnce) {
  hidden_paths hidden;
  const auto text = R"({"a":[{"ssn":1},{"ssn":2}],"u":"/p?SSN=3"})";
  ASSERT_TRUE(redactor(hiding({"ssn"}), nullptr, limits{}).body(text, "", &hidden));
  EXPECT_THAT(hidden, ElementsAre("a.ssn", "u.SSN"));
}

samples::sample sample_of(unsigned seed, std::string_view hidden) {
  std::mt19937 random{seed};
  return samples::writer{[&](std::size_t count) { return random() % count; }, hidden}.body(3);
}

TEST(Redaction, OnlyTheNamedValuesChangeInAnyDocument) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    const auto [text, type] = sample_of(seed, samples::secret);
    ASSERT_EQ(without_ssn(text, type), sample_of(seed, mask_text).text);
  }
}

TEST(Redaction, NoNamedValueSurvivesACut) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    const auto [text, type] = sample_of(seed, samples::secret);
    const auto wanted = hiding({"ssn"}, static_cast<action>(seed % 3));
    for (std::size_t size = 0; size <= text.size(); size += 1 + text.size() / 200) {
      const auto left = redacted(wanted, text.substr(0, size), type);
      ASSERT_FALSE(left.starts_with("error") || left.find('Z') != std::string::npos)
          << text.substr(0, size) << "\n"
          << left;
    }
  }
}

}  // namespace
}  // namespace eddy::redaction
