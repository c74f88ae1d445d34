#include <algorithm>
#include <array>

#include <boost/endian/conversion.hpp>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/hex.hpp"

namespace eddy::bloblang {
namespace {

/// Encoded or decoded text, or nullopt if the input is malformed.
using coded = std::optional<std::string>;

coded encode_hex(std::string_view data) { return hex_encode(data); }

enum class base64 : std::uint8_t { standard, url, url_unpadded };

template <base64 Variant>
coded encode_base64(std::string_view data) {
  if (Variant == base64::standard) return base64_encode(data);
  auto text = base64_encode_for_url(data);
  if (Variant == base64::url) text.resize((text.size() + 3) / 4 * 4, '=');
  return text;
}

/// Unlike `base64_decode`, this accepts only the variant's own alphabet and padding.
template <base64 Variant>
coded decode_base64(std::string_view given) {
  std::string text{given};
  std::erase_if(text, [](char c) { return c == '\r' || c == '\n'; });
  for (const char foreign : std::string_view{Variant == base64::standard ? "-_" : "+/"}) {
    if (text.find(foreign) != std::string::npos) return std::nullopt;
  }
  if (Variant == base64::url_unpadded ? text.ends_with('=') : text.size() % 4 != 0)
    return std::nullopt;
  return base64_decode(text);
}

constexpr std::string_view ascii85_digits =
    R"(!"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\]^_`abcdefghijklmnopqrstu)";
constexpr std::string_view z85_digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#";

/// In Ascii85, `z` stands for a group of four zeros.
enum class zero_groups : std::uint8_t { spelled, as_z };

/// Each group of up to four bytes becomes one more digit than it has bytes.
std::string encode_base85(std::string_view data, std::string_view digits, zero_groups zeros) {
  std::string text((data.size() + 3) / 4 * 5, '\0');
  char* out = text.data();
  while (!data.empty()) {
    std::array<char, 4> group{};
    const auto count = take_front(data, 4).copy(group.data(), group.size());
    auto number = boost::endian::load_big_u32(reinterpret_cast<unsigned char*>(group.data()));
    if (number == 0 && count == 4 && zeros == zero_groups::as_z) {
      *out++ = 'z';
      continue;
    }
    for (int place = 4; place >= 0; --place, number /= 85) out[place] = digits[number % 85];
    out += count + 1;
  }
  text.resize(static_cast<std::size_t>(out - text.data()));
  return text;
}

template <const std::string_view& Digits>
coded decode_base85(std::string_view text) {
  static constexpr auto values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(85);
    for (std::uint8_t at = 0; at < 85; ++at) table[static_cast<unsigned char>(Digits[at])] = at;
    return table;
  }();
  if (text.size() % 5 == 1) return std::nullopt;
  const auto groups = (text.size() + 4) / 5;
  std::string data(groups * 4, '\0');
  auto* out = reinterpret_cast<unsigned char*>(data.data());
  for (std::size_t start = 0; start < text.size(); start += 5, out += 4) {
    std::uint64_t number = 0;
    for (auto at = start; at < start + 5; ++at) {
      const auto digit = at < text.size() ? values[static_cast<unsigned char>(text[at])] : 84;
      if (digit == 85) return std::nullopt;
      number = (number * 85) + digit;
    }
    if (number > UINT32_MAX) return std::nullopt;
    boost::endian::store_big_u32(out, static_cast<std::uint32_t>(number));
  }
  data.resize(text.size() - groups);
  return data;
}

coded encode_ascii85(std::string_view data) {
  return encode_base85(data, ascii85_digits, zero_groups::as_z);
}

coded decode_ascii85(std::string_view given) {
  const auto is_digit = [](unsigned char c) { return c > ' ' && c != 'z'; };
  if (std::ranges::all_of(given, is_digit)) return decode_base85<ascii85_digits>(given);
  std::string text;
  for (const char c : given) {
    if (c == 'z' && text.size() % 5 == 0) {
      text += "!!!!!";
    } else if (static_cast<unsigned char>(c) > ' ') {
      text += c;
    }
  }
  return decode_base85<ascii85_digits>(text);
}

coded encode_z85(std::string_view data) {
  if (data.size() % 4 != 0) return std::nullopt;
  return encode_base85(data, z85_digits, zero_groups::spelled);
}

coded decode_z85(std::string_view text) {
  return text.size() % 5 == 0 ? decode_base85<z85_digits>(text) : std::nullopt;
}

struct scheme {
  std::string_view name;
  coded (*encode)(std::string_view);
  coded (*decode)(std::string_view);
};

constexpr std::array<scheme, 6> schemes = {{
    {"hex", encode_hex, hex_decode},
    {"base64", encode_base64<base64::standard>, decode_base64<base64::standard>},
    {"base64url", encode_base64<base64::url>, decode_base64<base64::url>},
    {"base64rawurl", encode_base64<base64::url_unpadded>, decode_base64<base64::url_unpadded>},
    {"ascii85", encode_ascii85, decode_ascii85},
    {"z85", encode_z85, decode_z85},
}};

fallible<prepared_ptr> prepare_scheme(const value& name) {
  return choose(schemes, name).map([](const scheme& found) -> prepared_ptr {
    return std::make_shared<scheme>(found);
  });
}

}  // namespace

void add_encodings(library& to) {
  const parameter scheme_name{.name = "scheme", .accepts = type::text, .prepare = prepare_scheme};

  to.topic("Encoding");
  to.method("encode", type::text,
            "A string in `hex`, `base64`, `base64url`, `base64rawurl`, `ascii85` or `z85`. "
            "`z85` needs a multiple of four bytes.")
      .takes(scheme_name)
      .runs([](call& c) -> outcome {
        if (const auto text = c.prepared<scheme>(0).encode(c.text())) return *text;
        return c.fail("that scheme cannot encode data of this length");
      });
  to.method("decode", type::text,
            "The decoded bytes of a string in any scheme that `encode` takes.")
      .takes(scheme_name)
      .runs([](call& c) -> outcome {
        const auto& chosen = c.prepared<scheme>(0);
        if (const auto data = chosen.decode(c.text())) return value::bytes(*data);
        return c.fail("the string is not valid " + std::string{chosen.name});
      });
}

}  // namespace eddy::bloblang
