#include "plugins/lib/s3/signer.hpp"

#include <algorithm>

#include <fmt/chrono.h>

#include "core/base/text.hpp"
#include "core/encoding/hex.hpp"
#include "core/encoding/percent.hpp"

namespace eddy::s3 {
namespace {

named_values canonical_headers(const header_block& headers) {
  const auto both_spaces = [](char a, char b) { return a == ' ' && b == ' '; };
  named_values all;
  for (const auto& [name, text] : headers) {
    std::string content{trim(text)};
    content.erase(std::ranges::unique(content, both_spaces).begin(), content.end());
    all.emplace_back(ascii_lower(name), std::move(content));
  }
  std::ranges::sort(all);
  return all;
}

}  // namespace

std::string sha256_hex(std::string_view bytes) {
  return hex_encode(crypto::fingerprint{bytes}.bytes());
}

std::string canonical_query(named_values parameters) {
  for (auto& [name, content] : parameters) {
    name = percent_encode(name);
    content = percent_encode(content);
  }
  std::ranges::sort(parameters);
  std::string query;
  for (const auto& [name, content] : parameters) {
    query += concatenate({query.empty() ? "" : "&", name, "=", content});
  }
  return query;
}

const crypto::mac_key& signer::key_for(std::string_view day) {
  if (day != day_) {
    auto derived = "AWS4" + key_.secret;
    for (const auto step : std::array<std::string_view, 4>{day, region_, "s3", "aws4_request"}) {
      derived = crypto::mac_key{crypto::hash::sha256, derived}.sign({step});
    }
    day_key_.emplace(crypto::hash::sha256, derived);
    day_ = day;
  }
  return *day_key_;
}

void signer::sign(net::upstream_request& request, std::string_view body_sha256, std::time_t now) {
  constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";
  const auto time = fmt::format("{:%Y%m%dT%H%M%SZ}", fmt::gmtime(now));
  const auto day = std::string_view{time}.substr(0, time.find('T'));
  request.headers.add_trusted("x-amz-content-sha256", body_sha256);
  request.headers.add_trusted("x-amz-date", time);
  if (!key_.token.empty()) request.headers.add("x-amz-security-token", key_.token);

  std::string_view query = request.target;
  const auto path = take_front(query, query.find('?'));
  take_front(query, 1);
  auto canonical = concatenate({request.method, "\n", path, "\n", query, "\n"});
  std::string names;
  for (const auto& [name, content] : canonical_headers(request.headers)) {
    canonical.append(name).append(":").append(content).append("\n");
    names.append(names.empty() ? "" : ";").append(name);
  }
  canonical.append("\n").append(names).append("\n").append(body_sha256);

  const auto scope = concatenate({day, "/", region_, "/s3/aws4_request"});
  const auto signature =
      key_for(day).sign({algorithm, "\n", time, "\n", scope, "\n", sha256_hex(canonical)});
  request.headers.add("Authorization", concatenate({algorithm, " Credential=", key_.id, "/", scope,
                                                    ", SignedHeaders=", names,
                                                    ", Signature=", hex_encode(signature)}));
}

}  // namespace eddy::s3
