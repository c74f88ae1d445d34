#include "core/encoding/percent.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

namespace eddy {
namespace {

std::optional<std::string> decode(std::string_view text, bool plus_is_space) {
  const auto checked = boost::urls::make_pct_string_view(text);
  if (!checked) return std::nullopt;
  boost::urls::encoding_opts options;
  options.space_as_plus = plus_is_space;
  return checked->decode(options);
}

}  // namespace

std::string percent_encode(std::string_view text, std::string_view keep) {
  auto plain = boost::urls::unreserved_chars;
  for (const char c : keep) {
    if (c != '%') plain = plain + c;
  }
  auto encoded = boost::urls::encode(text, plain);
  // Boost refuses to leave a percent sign alone.
  if (keep.find('%') == std::string_view::npos) return encoded;
  return boost::algorithm::replace_all_copy(encoded, "%25", "%");
}

std::optional<std::string> percent_decode(std::string_view text) { return decode(text, false); }

std::optional<std::string> query_decode(std::string_view text) { return decode(text, true); }

}  // namespace eddy
