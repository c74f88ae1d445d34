#include <array>

#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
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

/// Encodes up to four bytes, as one more digit than there are bytes.
std::string encode_group85(std::string_view group, std::string_view digits) {
  std::uint32_t number = 0;
  for (std::size_t at = 0; at < 4; ++at) {
    number = (number << 8U) | (at < group.size() ? static_cast<unsigned char>(group[at]) : 0U);
  }
  std::string text(5, '\0');
  for (auto digit = text.rbegin(); digit != text.rend(); ++digit, number /= 85) {
    *digit = digits[number % 85];
  }
  return text.substr(0, group.size() + 1);
}

coded decode_base85(std::string_view text, std::string_view digits) {
  std::string data;
  for (std::size_t start = 0; start < text.size(); start += 5) {
    const auto group = text.substr(start, 5);
    std::uint64_t number = 0;
    for (std::size_t at = 0; at < 5; ++at) {
      const auto digit = at < group.size() ? digits.find(group[at]) : 84;
      if (digit == std::string_view::npos) return std::nullopt;
      number = (number * 85) + digit;
    }
    if (group.size() == 1 || number > UINT32_MAX) return std::nullopt;
    for (std::size_t at = 1; at < group.size(); ++at) {
      data += static_cast<char>(number >> (32 - 8 * at));
    }
  }
  return data;
}

/// In Ascii85, `z` stands for a group of four zeros.
constexpr std::string_view zero_group = "!!!!!";

coded encode_ascii85(std::string_view data) {
  std::string text;
  for (std::size_t start = 0; start < data.size(); start += 4) {
    const auto group = encode_group85(data.substr(start, 4), ascii85_digits);
    text += group == zero_group ? "z" : group;
  }
  return text;
}

coded decode_ascii85(std::string_view given) {
  std::string text;
  for (const char c : given) {
    if (c == 'z' && text.size() % 5 == 0) {
      text += zero_group;
    } else if (static_cast<unsigned char>(c) > ' ') {
      text += c;
    }
  }
  return decode_base85(text, ascii85_digits);
}

coded encode_z85(std::string_view data) {
  if (data.size() % 4 != 0) return std::nullopt;
  std::string text;
  for (std::size_t start = 0; start < data.size(); start += 4) {
    text += encode_group85(data.substr(start, 4), z85_digits);
  }
  return text;
}

coded decode_z85(std::string_view text) {
  return text.size() % 5 == 0 ? decode_base85(text, z85_digits) : std::nullopt;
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
            "A string in `hex`, `base64`, `base64url`, `base64rawurl`, `ascii85` or `z85`.")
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
