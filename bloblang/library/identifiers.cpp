#include <algorithm>
#include <array>
#include <atomic>
#include <stdexcept>

#include <boost/endian/conversion.hpp>
#include <openssl/rand.h>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/unicode.hpp"
#include "core/base/time.hpp"
#include "core/encoding/hex.hpp"

namespace eddy::bloblang {
namespace {

template <std::size_t Size>
std::array<unsigned char, Size> secure_random_bytes() {
  // Each call to OpenSSL has a high fixed cost, so one call fetches the bytes for many IDs.
  thread_local std::array<unsigned char, 64 * Size> pool;
  thread_local std::size_t left = 0;
  if (left == 0) {
    if (RAND_bytes(pool.data(), pool.size()) != 1)
      throw std::runtime_error{"no random bytes are available"};
    left = pool.size();
  }
  left -= Size;
  std::array<unsigned char, Size> bytes{};
  std::ranges::swap_ranges(bytes, std::span{pool}.subspan(left));
  return bytes;
}

std::string hex_of(std::span<const unsigned char> bytes) {
  return hex_encode({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

std::uint64_t milliseconds_now() { return static_cast<std::uint64_t>(unix_milliseconds()); }

void put_big_endian(std::uint64_t number, std::span<unsigned char> to) {
  for (auto byte = to.rbegin(); byte != to.rend(); ++byte, number >>= 8U) {
    *byte = static_cast<unsigned char>(number);
  }
}

/// Writes a big-endian number in the base that has those digits.
template <std::size_t Size, std::size_t Terminated>
std::string encode_in_base(const std::array<unsigned char, Size>& number,
                           const char (&digits)[Terminated], std::size_t length) {
  constexpr std::uint64_t base = Terminated - 1;
  std::array<std::uint32_t, Size / 4> words{};
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] = boost::endian::load_big_u32(&number[4 * i]);
  }
  std::string text(length, '\0');
  for (auto& digit : text) {
    std::uint64_t rest = 0;
    for (auto& word : words) {
      rest = (rest << 32U) + word;
      word = static_cast<std::uint32_t>(rest / base);
      rest %= base;
    }
    digit = digits[rest];
  }
  std::ranges::reverse(text);
  return text;
}

outcome uuid_v4(call& /*c*/) {
  auto bytes = secure_random_bytes<16>();
  bytes[6] = (bytes[6] & 0x0fU) | 0x40U;  // The version.
  bytes[8] = (bytes[8] & 0x3fU) | 0x80U;  // The variant.
  auto text = hex_of(bytes);
  for (const std::size_t dash : {8, 13, 18, 23}) text.insert(dash, 1, '-');
  return text;
}

outcome ksuid(call& /*c*/) {
  constexpr std::uint64_t epoch_seconds = 1'400'000'000;
  auto bytes = secure_random_bytes<20>();
  put_big_endian((milliseconds_now() / 1000) - epoch_seconds, std::span{bytes}.first(4));
  return encode_in_base(bytes, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz",
                        27);
}

fallible<void> check_ulid(const call& c) {
  if (c.text(0) != "crockford" && c.text(0) != "hex")
    return refusal("encoding must be crockford or hex");
  if (c.text(1) != "secure_random" && c.text(1) != "fast_random") {
    return refusal("random_source must be secure_random or fast_random");
  }
  return {};
}

outcome ulid(call& c) {
  auto bytes = secure_random_bytes<16>();
  put_big_endian(milliseconds_now(), std::span{bytes}.first(6));
  if (c.text(0) == "hex") return hex_of(bytes);
  return encode_in_base(bytes, "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 26);
}

fallible<prepared_ptr> prepare_alphabet(const value& text) {
  if (text.text().empty() || text.text().size() > 255)
    return refusal("it must have 1 to 255 bytes");
  auto letters = std::make_shared<std::vector<std::string>>();
  for (const auto next : characters{text.text()}) letters->emplace_back(next.text);
  return letters;
}

outcome nanoid(call& c) {
  const auto& letters = c.prepared<std::vector<std::string>>(1);
  auto left = static_cast<std::size_t>(c.integer(0));
  c.run().check_size(left, 1);
  c.run().spend(left);
  // Bytes from this value up are discarded, since they would bias the ID towards the first letters.
  const auto fair = 256 - (256 % letters.size());
  std::string id;
  while (left > 0) {
    for (const auto byte : secure_random_bytes<32>()) {
      if (byte >= fair || left == 0) continue;
      id += letters[byte % letters.size()];
      --left;
    }
  }
  return id;
}

/// 41 bits of milliseconds, 10 of the node and 12 of a sequence.
outcome snowflake_id(call& c) {
  constexpr std::uint64_t epoch_milliseconds = 1'288'834'974'657;
  constexpr unsigned sequence_bits = 12;
  // Process-wide, so that no two calls collide. It keeps rising even if the clock steps back.
  static std::atomic<std::uint64_t> latest = 0;
  const auto now = (milliseconds_now() - epoch_milliseconds) << sequence_bits;
  auto seen = latest.load();
  while (!latest.compare_exchange_weak(seen, std::max(seen + 1, now))) {
  }
  const auto tick = std::max(seen + 1, now);
  const auto node = static_cast<std::uint64_t>(c.integer(0));
  return std::to_string(((tick >> sequence_bits) << 22U) | (node << sequence_bits) |
                        (tick % (1U << sequence_bits)));
}

}  // namespace

void add_identifiers(library& to) {
  to.topic("Sequences and IDs");
  to.function("uuid_v4", "A random UUID.").is(trait::self_contained).runs(uuid_v4);
  to.function("ksuid", "A random ID of 27 letters and digits that sorts by the second it was made.")
      .is(trait::self_contained)
      .runs(ksuid);
  to.function("ulid",
              "A random ID that sorts by the millisecond it was made, in `crockford` or `hex`. It "
              "is secure with either source.")
      .takes({"encoding", type::text, "crockford"})
      .takes({"random_source", type::text, "secure_random"})
      .is(trait::self_contained)
      .checks(check_ulid)
      .runs(ulid);
  to.function("nanoid", "A random ID made of an alphabet's characters.")
      .takes({"length", type::integer, 21})
      .takes({.name = "alphabet",
              .accepts = type::text,
              .fallback = "_-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ",
              .prepare = prepare_alphabet})
      .is(trait::self_contained)
      .checks([](const call& c) -> fallible<void> {
        if (c.integer(0) <= 0) return refusal("length must be positive");
        return {};
      })
      .runs(nanoid);
  to.function(
        "snowflake_id",
        "The next of a rising series of 64-bit IDs, as a string. Give each replica its own node.")
      .takes({"node_id", type::integer, 1})
      .is(trait::self_contained)
      .checks([](const call& c) -> fallible<void> {
        if (c.integer(0) < 0 || c.integer(0) > 1023)
          return refusal("node_id must be from 0 to 1023");
        return {};
      })
      .runs(snowflake_id);
}

}  // namespace eddy::bloblang
