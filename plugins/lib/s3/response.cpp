#include "plugins/lib/s3/response.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/value/member_of.hpp"
#include "formats/xml.hpp"

namespace eddy::s3 {
namespace {

constexpr std::size_t max_xml_depth = 16;

enum class culprit : std::uint8_t { object, bucket, unknown };

struct known_code {
  /// Separated by spaces.
  std::string_view codes;
  culprit blames;
  std::string_view advice;
};

constexpr auto known_codes = std::to_array<known_code>({
    {"InvalidAccessKeyId SignatureDoesNotMatch", culprit::bucket, "check the key's ID and secret"},
    {"ExpiredToken InvalidToken TokenRefreshRequired", culprit::bucket, "renew the session token"},
    {"NoSuchBucket", culprit::bucket, "create the bucket"},
    {"PermanentRedirect AuthorizationHeaderMalformed IllegalLocationConstraintException",
     culprit::bucket, "check the bucket's region"},
    {"RequestTimeTooSkewed", culprit::bucket, "set this machine's clock"},
    {"AllAccessDisabled AccountProblem InvalidBucketName", culprit::bucket, {}},
    // A policy may allow some keys or actions, and deny others.
    {"AccessDenied", culprit::unknown, "check what the key is allowed to do"},
    {"MetadataTooLarge RequestHeaderSectionTooLarge", culprit::object,
     "leave some metadata out with metadata.exclude_prefixes"},
    {"EntityTooLarge InvalidTag InvalidRedirectLocation InvalidURI KeyTooLongError "
     "InvalidObjectName XMinioInvalidObjectName XMinioInvalidResourceName",
     culprit::object,
     {}},
    {"ExistingObjectIsDirectory ExistingObjectIsFile XMinioParentIsObject", culprit::object,
     "this server cannot have one name for both an object and a folder"},
});

known_code look_up(std::string_view code, unsigned status) {
  for (const auto& known : known_codes) {
    if (std::ranges::count(split_list(known.codes, ' '), code) != 0) return known;
  }
  if (status == 413 || status == 414 || status == 431) return {{}, culprit::object, {}};
  const bool overloaded = status == 429 || (status >= 502 && status <= 504);
  return {{}, overloaded ? culprit::bucket : culprit::unknown, {}};
}

/// The rest of an error's body can quote the key and the signed headers, so only this is logged.
std::string error_code(std::string_view body) {
  constexpr std::size_t max_body_bytes = std::size_t{64} << 10U;
  constexpr std::size_t max_code_bytes = 64;
  const auto document = xml::parse(body.substr(0, max_body_bytes), max_xml_depth);
  const auto* root = document ? document->find("Error") : nullptr;
  if (root == nullptr) return {};
  return std::string{member_of(*root, "Code").text().substr(0, max_code_bytes)};
}

}  // namespace

std::optional<error> failure_of(const response& answer, std::string_view method) {
  if (answer.status / 100 == 2) {
    if (method != "PUT" || answer.headers.find("ETag")) return std::nullopt;
    return error{fault::delivery, "the response has no ETag; check that the endpoint is S3's"};
  }
  const auto code = error_code(answer.body);
  const auto known = look_up(code, answer.status);
  error made{known.blames == culprit::object ? fault::refused : fault::delivery,
             fmt::format("S3 responded with {}", answer.status)};
  if (!code.empty()) made.summary += " " + code;
  if (!known.advice.empty()) made.summary.append("; ").append(known.advice);
  made.outage = known.blames == culprit::bucket;
  return made;
}

result<listing> listing::parse(std::string_view text) {
  const auto document = xml::parse(text, max_xml_depth);
  const auto* root = document ? document->find("ListBucketResult") : nullptr;
  if (root == nullptr || !root->is_object()) {
    return fail(fault::delivery, "the response is no listing; check that the endpoint is S3's");
  }
  listing page;
  if (const auto* contents = root->find("Contents")) {
    for (const auto& one : contents->is_array() ? contents->items() : std::span{contents, 1}) {
      page.objects.push_back(
          {std::string{member_of(one, "Key").text()},
           number_from<std::uint64_t>(member_of(one, "Size").text()).value_or(0)});
    }
  }
  if (member_of(*root, "IsTruncated").text() == "true") {
    page.continuation_token = member_of(*root, "NextContinuationToken").text();
    if (page.continuation_token.empty()) {
      return fail(fault::delivery, "the listing is cut short, and has no continuation token");
    }
  }
  return page;
}

}  // namespace eddy::s3
