#include "core/percent.hpp"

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
  for (const char c : keep) plain = plain + c;
  return boost::urls::encode(text, plain);
}

std::optional<std::string> percent_decode(std::string_view text) { return decode(text, false); }

std::optional<std::string> query_decode(std::string_view text) { return decode(text, true); }

}  // namespace eddy
