#include "core/encoding/decompression.hpp"

#include <random>

#include <gtest/gtest.h>

#include "core/encoding/encoder.hpp"

namespace eddy {
namespace {

/// Returns what the sink got, with `!` after it if the data was refused.
std::string decoded(compression algorithm, std::string_view bytes) {
  std::string text;
  const auto append = [&](std::string_view piece) {
    text += piece;
    return result<void>{};
  };
  const auto done =
      decompress(algorithm, bytes, {[](std::size_t) { return result<void>{}; }, append});
  return done ? text : text + '!';
}

std::string letters(std::size_t size, unsigned kinds) {
  std::minstd_rand random{size};  // NOLINT(cert-msc51-cpp): the same text on every run.
  std::string text(size, 'a');
  for (char& one : text) one = static_cast<char>('a' + (random() % kinds));
  return text;
}

TEST(Decompression, GivesTheSameWhetherOrNotTheResultFitsAtOnce) {
  for (const auto algorithm : {compression::gzip, compression::zlib, compression::flate}) {
    for (const std::size_t size : {0, 1, 5000, 2'500'000}) {
      for (const unsigned kinds : {1, 20}) {
        const auto text = letters(size, kinds);
        EXPECT_TRUE(decoded(algorithm, deflate_whole(algorithm, text, 1)) == text) << size;
      }
    }
  }
}

TEST(Decompression, ReadsEveryStreamAndRefusesWhatElseFollows) {
  const auto text = letters(5000, 20);
  const auto one = deflate_whole(compression::gzip, text, 5);
  EXPECT_EQ(decoded(compression::gzip, one + one), text + text);
  EXPECT_EQ(decoded(compression::gzip, one + "junk"), text + '!');
  EXPECT_EQ(decoded(compression::gzip, one.substr(0, one.size() - 1)), text + '!');
  auto wrong_checksum = one;
  wrong_checksum[one.size() - 5] ^= 1;
  EXPECT_EQ(decoded(compression::gzip, wrong_checksum), text + '!');
}

}  // namespace
}  // namespace eddy
