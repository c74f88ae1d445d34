// The input is a Content-Type, a NUL and a body.
#include "core/http/multipart.hpp"

#include <algorithm>

#include "core/base/text.hpp"
#include "fuzz.hpp"

void eddy::fuzz::try_input(std::string_view input) {
  const auto [type, body] = split_at_nul(input);
  const message whole{
      make_payload(pipeline_policy::defaults(), std::string{body}, std::string{type}), {}};
  if (!multipart::is_unsplit(whole)) return;
  const auto parts = multipart::split(whole);
  if (!parts) return;
  const auto joined = multipart::join(*parts, type);
  // A part may claim an encoding that it does not have.
  if (!joined) return;

  const auto again = multipart::split({*joined, {}});
  require(again.has_value(), "what was joined can be split");
  // A control character at the end of a header becomes a space, which the next reading drops.
  const auto essence = [](const message& part) {
    return std::tuple{part.content().value(), trim(part.content_type()),
                      trim(part.meta.find("http_server_part_name")->text())};
  };
  require(std::ranges::equal(*parts, *again, {}, essence, essence), "parts survive being joined");
}
