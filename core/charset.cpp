#include "core/charset.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include <iconv.h>
#include <re2/re2.h>

#include "core/text.hpp"

namespace eddy {

std::string charset_of(std::string_view content_type) {
  static const RE2 parameter{R"((?i);\s*charset="?([\w.:-]+))", RE2::Latin1};
  std::string name;
  RE2::PartialMatch(content_type, parameter, &name);
  return ascii_lower(name);
}

result<std::string> to_utf8(std::string_view bytes, const std::string& charset) {
  auto* opened = ::iconv_open("UTF-8", charset.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    return fail(fault::invalid, "the charset is not known");
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter{opened, ::iconv_close};
  std::string text;
  std::array<char, 4096> piece;
  auto* in = const_cast<char*>(bytes.data());
  for (auto unread = bytes.size(); unread > 0;) {
    auto* out = piece.data();
    auto room = piece.size();
    if (::iconv(opened, &in, &unread, &out, &room) == SIZE_MAX && errno != E2BIG) {
      return fail(fault::invalid, "the text is not in the charset that is given for it");
    }
    text.append(piece.data(), out);
  }
  return text;
}

}  // namespace eddy
