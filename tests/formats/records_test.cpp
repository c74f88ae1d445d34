#include "formats/records.hpp"

#include <functional>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/value/json.hpp"
#include "formats/compression.hpp"

namespace eddy::formats {
namespace {

using testing::ElementsAre;

struct stall {};

/// Gives a few bytes at a time, and interrupts before each read, as a slow pipe does.
class trickle final : public byte_reader {
 public:
  trickle(std::string_view bytes, std::size_t step) : rest_{bytes}, step_{step} {}

 private:
  std::size_t produce(std::span<char> room) override {
    if (!std::exchange(paused_, !paused_)) throw stall{};
    const auto count = rest_.copy(room.data(), std::min(step_, room.size()));
    rest_.remove_prefix(count);
    return count;
  }

  std::string_view rest_;
  std::size_t step_;
  bool paused_ = false;
};

std::vector<std::string> drain(record_reader& records) {
  std::vector<std::string> all;
  for (;;) {
    try {
      const auto next = records.next();
      if (!next) return all;
      all.push_back(next->document ? json::write(*next->document) : next->bytes);
    } catch (const stall&) {
      continue;
    } catch (const read_error& problem) {
      all.emplace_back(problem.what());
      return all;
    }
  }
}

/// The records and then any error, checking that they do not depend on how the bytes arrive.
std::vector<std::string> records_of(std::string_view bytes,
                                    const std::function<record_reader_ptr(byte_reader&)>& open) {
  std::vector<std::string> first;
  for (std::size_t step = bytes.size(); step >= 1; --step) {
    trickle source{bytes, step};
    const auto all = drain(*open(source));
    if (step == bytes.size()) first = all;
    EXPECT_EQ(all, first) << step << " bytes at a time";
  }
  return first;
}

constexpr record_limit roomy{.bytes = 1000, .depth = 10};

TEST(Records, LinesAsWindowsSavesThemReadLikeCleanOnes) {
  const auto lines = [](byte_reader& source) { return read_delimited(source, "\n", true, roomy); };
  EXPECT_THAT(records_of("\xEF\xBB\xBFone\r\n\r\ntwo\r\nthree", lines),
              ElementsAre("one", "two", "three"));
}

TEST(Records, Utf16IsRefusedWhateverItsFirstCharacter) {
  using namespace std::string_view_literals;
  const auto lines = [](byte_reader& source) { return read_delimited(source, "\n", true, roomy); };
  EXPECT_THAT(records_of("\xFF\xFE\x0D\x54\x4D\x52\n\0"sv, lines),
              ElementsAre("line 1: the text is UTF-16; save it as UTF-8"));
}

TEST(Records, ADelimiterMayBeSplitBetweenReads) {
  const auto pieces = [](byte_reader& source) {
    return read_delimited(source, "<>", false, roomy);
  };
  EXPECT_THAT(records_of("a<>b<c<><>", pieces), ElementsAre("a", "b<c", ""));
}

TEST(Records, ThoseBeforeOneThatIsTooLongAreStillGiven) {
  const auto lines = [](byte_reader& source) {
    return read_delimited(source, "\n", true, {3, "max"});
  };
  EXPECT_THAT(records_of("abc\r\nabcd\na", lines),
              ElementsAre("abc", "line 2: the record is longer than max (3 bytes)"));
}

TEST(Records, ACsvErrorNamesTheLineAndTheRow) {
  const auto rows = [](byte_reader& source) { return read_table(source, {"§"}, roomy); };
  EXPECT_THAT(records_of("\xEF\xBB\xBF"
                         "a§b\r\n\r\n\"x\r\n\"\"y\"§\r\n§\r\n1§\"2\"\r\n3§\"4",
                         rows),
              ElementsAre(R"({"a":"x\n\"y","b":""})", R"({"a":"1","b":"2"})",
                          "line 7: CSV row 6: field 2 opens a quote that never closes"));
}

TEST(Records, JsonDocumentsNeedNothingBetweenThem) {
  const auto documents = [](byte_reader& source) { return read_json_documents(source, roomy); };
  EXPECT_THAT(records_of("{\"a\":\"}\\\"\"}[1,\n[2]]\"\\\\\"12 null\n", documents),
              ElementsAre(R"({"a":"}\""})", "[1,[2]]", R"("\\")", "12", "null"));
}

TEST(Records, XmlDocumentsEndWithTheirRoot) {
  const auto documents = [](byte_reader& source) {
    return read_xml_documents(source, false, roomy);
  };
  EXPECT_THAT(records_of("<?xml version='1.0'?><!DOCTYPE a [<!ELEMENT a ANY>]><a x='>'><b/>"
                         "<![CDATA[</a>]]></a>\n<c/><!-- <d> -->\n",
                         documents),
              ElementsAre(R"({"a":{"#text":"</a>","-x":">","b":""}})", R"({"c":""})"));
}

TEST(Records, EachMatchStartsOne) {
  const auto entries = [](byte_reader& source) {
    return read_from_matches(source, R"((?m)^\d+:$)", roomy);
  };
  EXPECT_THAT(records_of("intro\n1:\n2:x\n34:\nend", entries),
              ElementsAre("intro\n", "1:\n2:x\n", "34:\nend"));
}

TEST(Records, DecompressionGoesOnWhereItWasInterrupted) {
  for (const auto& [name, algorithm] : compressions) {
    if (algorithm == compression::snappy) continue;  // Its streams are not what `compress` writes.
    const auto packed = compress(algorithm, -1, "one\ntw") + compress(algorithm, -1, "o\nthree");
    for (std::size_t step = 1; step <= packed.size(); step += 3) {
      trickle source{packed, step};
      const auto plain = decompressing(algorithm, source);
      EXPECT_THAT(drain(*read_delimited(*plain, "\n", true, roomy)),
                  ElementsAre("one", "two", "three"))
          << name << ", " << step << " bytes at a time";
    }
  }
}

}  // namespace
}  // namespace eddy::formats
