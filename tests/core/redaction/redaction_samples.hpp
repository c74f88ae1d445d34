#pragma once

#include <functional>
#include <memory>
#include <string>

#include <boost/algorithm/string/replace.hpp>

#include "core/encoding/percent.hpp"
#include "core/redaction/field_paths.hpp"
#include "core/redaction/redactor.hpp"
#include "core/value/json.hpp"

/// Documents that hold a secret under the name `ssn`, in formats nested within each other. The unit
/// tests choose them with a seeded generator, and the fuzzer with its input.
namespace eddy::redaction::samples {

/// No other text of a sample has a Z, so a value that survives in part shows too.
inline constexpr std::string_view secret = "ZZ9Z";

inline rules hiding(std::initializer_list<std::string_view> paths, action how = action::mask) {
  const auto fields = std::make_shared<field_paths>();
  for (const auto path : paths) fields->add(path);
  return {.fields = fields, .how = how, .key = crypto::mac_key{crypto::hash::sha256, "key"}};
}

struct sample {
  std::string text;
  std::string content_type;
};

class writer {
 public:
  /// `choose` gives a number below its argument. Every secret is written as `hidden`.
  writer(std::function<std::size_t(std::size_t)> choose, std::string_view hidden)
      : choose_{std::move(choose)}, hidden_{hidden} {}

  sample body(int levels) {
    switch (choose_(6)) {
      case 0:
        return {object(levels), pick({"application/json", "", "text/plain"})};
      case 1:
        return {joined("\n", [&] { return object(levels); }), "application/x-ndjson"};
      case 2:
        return {joined("\r\n\r\n", [&] { return event(levels); }), "text/event-stream"};
      case 3:
        return {form(levels), "application/x-www-form-urlencoded"};
      case 4:
        return {"<r>" + joined("\n", [&] { return element(levels); }) + "</r>", "text/xml"};
      default:
        return multipart(levels);
    }
  }

 private:
  std::string pick(std::initializer_list<const char*> options) {
    return options.begin()[choose_(options.size())];
  }

  template <class Function>
  std::string joined(std::string_view separator, Function piece) {
    std::string all = piece();
    for (auto more = choose_(3); more > 0; --more) all.append(separator).append(piece());
    return all;
  }

  /// A text value, which may be a document itself.
  std::string text(int levels) {
    switch (levels <= 0 ? 0 : choose_(4)) {
      case 1:
        return object(levels - 1);
      case 2: {
        const auto start = pick({"https://a.example/p?", "/p#", "see /p?"});
        return start + form(levels - 1);
      }
      default:
        return pick({"", "plain", "ssn", "a \"ssn\" b", "\\", "é", "100%", "<", "a&b", "{", "x=1"});
    }
  }

  std::string object(int levels) {
    const auto members = joined(pick({",", " ,\n "}), [&] { return member(levels); });
    return '{' + members + pick({"}", " }"});
  }

  std::string member(int levels) {
    switch (choose_(levels <= 0 ? 3 : 5)) {
      case 0:
        return pick({R"("ssn":")", R"("SSN" : ")", R"("\u0073sn":")"}) + hidden_ + '"';
      case 1:
        return R"("n":)" + pick({"1.50", "-0e+1", "null", "[]", "{}"});
      case 2:
        return R"("t":)" + json::write(text(levels));
      case 3:
        return R"("o":)" + object(levels - 1);
      default:
        return R"("a":[)" + joined(",", [&] { return object(levels - 1); }) + ']';
    }
  }

  std::string event(int levels) {
    const auto data = boost::algorithm::replace_all_copy(object(levels), "\n", "\nid: 1\ndata:");
    return pick({"data: ", "event: e\r\ndata:"}) + data;
  }

  std::string form(int levels) {
    return joined("&", [&] {
      if (choose_(2) == 0) return "t=" + percent_encode(text(levels), "*");
      return pick({"ssn=", "u%5Bssn%5D=", "u[0][SSN]=", "a=1;ssn="}) + hidden_;
    });
  }

  static std::string xml_escaped(std::string content) {
    for (const auto& [plain, written] : {std::pair{"&", "&amp;"}, {"<", "&lt;"}, {"\"", "&#34;"}}) {
      boost::algorithm::replace_all(content, plain, written);
    }
    return content;
  }

  std::string element(int levels) {
    switch (choose_(levels <= 0 ? 4 : 6)) {
      case 0:
        return "<n:ssn k='1'>" + hidden_ + "</n:ssn >";
      case 1:
        return "<ssn><![CDATA[" + hidden_ + "]]></ssn><!-- <a> -->";
      case 2:
        return "<e a='>' SSN = \"" + hidden_ + "\"/>";
      case 3:
        return "<t>" + xml_escaped(text(levels)) + "</t>";
      case 4:
        return "<t a=\"" + xml_escaped(text(levels)) + "\"/>";
      default:
        return "<o>" + joined("", [&] { return element(levels - 1); }) + "</o>";
    }
  }

  sample multipart(int levels) {
    const auto boundary = "b" + std::to_string(levels);
    const auto head = "--" + boundary + "\r\nContent-Disposition: form-data; name=";
    const auto parts = joined("", [&] {
      if (levels <= 0 || choose_(2) == 0) return head + "\"ssn\"\r\n\r\n" + hidden_ + "\r\n";
      const auto inner = body(levels - 1);
      return head + "f\r\nContent-Type: " + inner.content_type + "\r\n\r\n" + inner.text + "\r\n";
    });
    return {parts + "--" + boundary + "--\r\n", "multipart/form-data; boundary=" + boundary};
  }

  std::function<std::size_t(std::size_t)> choose_;
  std::string hidden_;
};

}  // namespace eddy::redaction::samples
