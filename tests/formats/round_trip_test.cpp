#include <cmath>
#include <random>

#include <gtest/gtest.h>

#include "formats/csv.hpp"
#include "formats/msgpack.hpp"
#include "formats/xml.hpp"
#include "formats/yaml.hpp"

namespace eddy::formats {
namespace {

/// Values built from the pieces that mean something in one format or another.
class awkward {
 public:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string text() {
    static const std::vector<std::string> pieces{
        "a",  " ",   "\n", "\t", ":",  "#",    "-",  "?", "\"",     "'",  ",",          "1",
        ".",  "e",   "0x", "~",  "<<", "true", "<",  "&", "]]>",    "é",  "\U0001F600", "\x01",
        "\\", "---", "|",  "{",  "*",  "%",    "no", "_", "\u2028", "\r", "2001-02-03"};
    std::string made;
    for (auto count = below(5); count > 0; --count) made += pieces[below(pieces.size())];
    return below(50) == 0 ? made + std::string(130, 'k') : made;
  }

  value document(int depth) {
    switch (below(depth == 0 ? 6 : 9)) {
      case 0:
        return below(2) == 0 ? value{} : value{below(2) == 0};
      case 1:
        return static_cast<std::int64_t>(random_()) >> below(64);
      case 2:
        return std::ldexp(static_cast<double>(below(1000)) - 500.5,
                          static_cast<int>(below(90)) - 60);
      case 6: {
        value::array items(below(4));
        for (auto& item : items) item = document(depth - 1);
        return items;
      }
      case 7:
      case 8: {
        value::object members;
        for (auto count = below(4); count > 0; --count) {
          const auto key = text();
          members.emplace_back(key, document(depth - 1));
        }
        return members;
      }
      default:
        return text();
    }
  }

 private:
  std::mt19937_64 random_{7};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

constexpr int rounds = 2000;
constexpr std::size_t plenty = 1'000'000;

TEST(RoundTrip, YamlAndMessagePackGiveTheSameValueBack) {
  awkward make;
  for (int round = 0; round < rounds; ++round) {
    const auto document = make.document(4);
    const auto text = yaml::write(document, plenty).value();
    ASSERT_TRUE(yaml::parse(text, 10).value_or("unreadable") == document) << text;
    const auto packed = msgpack::write(document).value();
    ASSERT_TRUE(msgpack::parse(packed, 10).value_or("unreadable") == document) << text;
    ASSERT_FALSE(msgpack::parse(packed.substr(0, make.below(packed.size())), 10)) << text;
  }
}

TEST(RoundTrip, AnyValueMakesXmlThatCanBeRead) {
  awkward make;
  for (int round = 0; round < rounds; ++round) {
    const auto document = make.document(4);
    const auto text = xml::write(document, make.text());
    ASSERT_TRUE(xml::parse(text, 10)) << text;
  }
}

TEST(RoundTrip, CsvKeepsAByteOrderMarkThatStartsItsFirstCell) {
  constexpr std::string_view cell = "\xef\xbb\xbf=1+1";
  csv::writer out;
  out.text(cell);
  const auto text = out.finish();
  csv::reader in{text};
  ASSERT_TRUE(in.next().value());
  EXPECT_EQ(in.fields().front(), cell);
}

TEST(RoundTrip, CsvGivesTheSameCellsBack) {
  awkward make;
  std::vector<std::vector<std::string>> rows(rounds);
  csv::writer out;
  for (auto& row : rows) {
    row.resize(1 + make.below(3));
    for (auto& cell : row) {
      cell = make.text();
      std::erase(cell, '\r');
      out.field(cell);
    }
    out.end_row();
  }
  const auto text = out.finish();
  csv::reader in{text};
  for (const auto& row : rows) {
    ASSERT_TRUE(in.next().value());
    ASSERT_EQ(std::vector<std::string>(in.fields().begin(), in.fields().end()), row);
  }
  EXPECT_FALSE(in.next().value());
}

}  // namespace
}  // namespace eddy::formats
