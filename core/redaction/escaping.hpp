#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace eddy::redaction {

/// How a format escapes a text value within its own syntax.
struct escaping {
  /// The characters that may begin an escape.
  std::string_view introducers;
  /// Decodes the escape at the front of `raw` into `out`. Returns the escape's length.
  std::size_t (*decode)(std::string_view raw, std::string& out);
  /// Escapes a replacement. This need only handle what a replacement can hold: a mask or hash,
  /// quotes, and other formats' escapes of those.
  std::string (*encode)(std::string_view text);
};

extern const escaping no_escapes;
extern const escaping json_escapes;
/// A `+` is a space in a query or a form, but not in a path.
extern const escaping query_escapes;
extern const escaping path_escapes;
extern const escaping xml_text_escapes;
extern const escaping xml_attribute_escapes;

/// A decoded text that can map its offsets back to the escaped original.
class unescaped {
 public:
  unescaped(std::string_view raw, const escaping& how);

  std::string_view text() const { return marks_.empty() ? raw_ : decoded_; }

  /// Returns the bytes of the original that encode `size` bytes of `text()`, from `offset`.
  std::string_view raw_span(std::size_t offset, std::size_t size) const;

 private:
  /// The position just after an escape, in both texts.
  struct mark {
    std::uint32_t in_text;
    std::uint32_t in_raw;
  };

  std::size_t raw_offset(std::size_t offset) const;

  std::string_view raw_;
  std::string decoded_;
  std::vector<mark> marks_;
};

}  // namespace eddy::redaction
