#include "plugins/lib/http_server/hmac_auth.hpp"

#include <algorithm>

#include "core/base/number_text.hpp"
#include "core/base/text.hpp"
#include "core/encoding/base64.hpp"
#include "core/encoding/hex.hpp"
#include "plugins/lib/http_client/webhook_signer.hpp"
#include "plugins/lib/http_server/credential_headers.hpp"

namespace eddy::guards {
namespace {

using scheme = signature_scheme;

const char* usual_signature_header(scheme chosen) {
  if (chosen == scheme::stripe) return "Stripe-Signature";
  if (chosen == scheme::slack) return "X-Slack-Signature";
  return chosen == scheme::standard_webhooks ? "webhook-signature" : "X-Signature";
}

/// What a request's headers claim.
struct signature_claim {
  std::string_view timestamp;
  /// The signed text before the body.
  std::string preamble;
  /// A sender lists several while a secret is being rotated.
  std::vector<std::string> signatures;
};

class hmac_auth final : public authenticator {
 public:
  explicit hmac_auth(const hmac_settings& settings)
      : scheme_{settings.scheme},
        header_{settings.header.value_or(usual_signature_header(scheme_))},
        prefix_{settings.prefix},
        decode_{settings.encoding == signature_encoding::base64 ||
                        scheme_ == scheme::standard_webhooks
                    ? base64_decode
                    : hex_decode},
        tolerance_{settings.tolerance.value_or(std::chrono::minutes{5})},
        key_{settings.algorithm, scheme_ == scheme::standard_webhooks
                                     ? http::standard_webhooks_key(settings.secret).value()
                                     : settings.secret},
        guessable_{is_guessable(settings.secret)} {}

  std::vector<std::string> credential_names() const override { return {header_}; }

  std::optional<denial> check(const header_block& headers) const override {
    const auto offered = read_claim(headers);
    if (!offered) return deny(offered.error().summary);
    // The timestamp is checked before the body is read, so that a slow upload does not make it
    // stale.
    if (scheme_ != scheme::body && !is_recent(offered->timestamp)) {
      return deny("the signature's timestamp is outside the tolerance");
    }
    return std::nullopt;
  }

  std::optional<std::string> guessable_user(const header_block& /*headers*/) const override {
    return anonymous_if(guessable_);
  }

  bool signs_body() const override { return true; }

  std::optional<denial> check_body(const header_block& headers,
                                   std::string_view bytes) const override {
    const auto offered = read_claim(headers);
    if (!offered) return deny(offered.error().summary);
    const auto expected = key_.sign({offered->preamble, bytes});
    const auto matches = [&](auto& one) { return crypto::equal_in_constant_time(one, expected); };
    if (std::ranges::any_of(offered->signatures, matches)) return std::nullopt;
    return deny("the signature does not match the body", true);
  }

 private:
  /// Ignores a signature with another prefix, so that a caller cannot pick a weaker version.
  void take_signature(std::string_view text, std::string_view prefix, signature_claim& into) const {
    if (!text.starts_with(prefix)) return;
    auto bytes = decode_(text.substr(prefix.size()));
    if (bytes && !bytes->empty()) into.signatures.push_back(std::move(*bytes));
  }

  void read_stripe(std::string_view field, signature_claim& into) const {
    for (const auto item : split_list(field, ',')) {
      if (item.starts_with("t=")) into.timestamp = item.substr(2);
      take_signature(item, "v1=", into);
    }
    into.preamble = concatenate({into.timestamp, "."});
  }

  result<void> read_slack(std::string_view field, const header_block& headers,
                          signature_claim& into) const {
    const auto time = single_value(headers, "X-Slack-Request-Timestamp");
    if (!time) return fail(time.error());
    into = {*time, concatenate({"v0:", *time, ":"})};
    take_signature(field, "v0=", into);
    return {};
  }

  result<void> read_standard(std::string_view field, const header_block& headers,
                             signature_claim& into) const {
    const auto id = single_value(headers, "webhook-id");
    const auto time = single_value(headers, "webhook-timestamp");
    if (!id || !time) return fail(id ? time.error() : id.error());
    into = {*time, concatenate({*id, ".", *time, "."})};
    for (const auto item : split_list(field, ' ')) take_signature(item, "v1,", into);
    return {};
  }

  result<signature_claim> read_claim(const header_block& headers) const {
    const auto field = single_value(headers, header_);
    if (!field) return fail(field.error());
    signature_claim found;
    result<void> read;
    if (scheme_ == scheme::body) take_signature(*field, prefix_, found);
    if (scheme_ == scheme::stripe) read_stripe(*field, found);
    if (scheme_ == scheme::slack) read = read_slack(*field, headers, found);
    if (scheme_ == scheme::standard_webhooks) read = read_standard(*field, headers, found);
    if (!read) return fail(std::move(read.error()));
    if (found.signatures.empty() || (scheme_ != scheme::body && found.timestamp.empty())) {
      return fail(fault::invalid, "the " + header_ + " header is malformed");
    }
    return found;
  }

  bool is_recent(std::string_view timestamp) const {
    using seconds = std::chrono::duration<double>;
    const auto signed_at = number_from<std::uint64_t>(timestamp);
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return signed_at && abs(now - seconds{static_cast<double>(*signed_at)}) <= tolerance_;
  }

  denial deny(std::string reason, bool wrong_secret = false) const {
    return {std::move(reason), R"(HMAC header=")" + header_ + '"', 401, wrong_secret};
  }

  signature_scheme scheme_;
  std::string header_;
  std::string prefix_;
  std::optional<std::string> (*decode_)(std::string_view);
  duration tolerance_;
  crypto::mac_key key_;
  bool guessable_;
};

}  // namespace

void hmac_settings::describe(config::spec<hmac_settings>& spec) {
  using self = hmac_settings;
  using crypto::hash;
  spec.field("secret", &self::secret, "The secret shared with the sender.").required().not_empty();
  spec.field("scheme", &self::scheme,
             "What is signed, and how: see [guards](guards.md#signed-webhooks).")
      .options({{"body", signature_scheme::body},
                {"stripe", signature_scheme::stripe},
                {"standard_webhooks", signature_scheme::standard_webhooks},
                {"slack", signature_scheme::slack}});
  spec.field("header", &self::header,
             "The header that holds the signature. Unset, it is the scheme's own, or "
             "`X-Signature` for `body`.");
  spec.field("algorithm", &self::algorithm, "The hash function.")
      .options({{"sha1", hash::sha1},
                {"sha256", hash::sha256},
                {"sha384", hash::sha384},
                {"sha512", hash::sha512}});
  spec.field("prefix", &self::prefix, "Text before the signature, such as GitHub's `sha256=`.");
  spec.field("encoding", &self::encoding, "How the signature is written.")
      .options({{"hex", signature_encoding::hex}, {"base64", signature_encoding::base64}});
  spec.field("tolerance", &self::tolerance,
             "How far the signed time may be from now. Unset, it is 5m.")
      .min(duration{std::chrono::seconds{1}});
  spec.require("header", "expected a header's name, such as X-Token",
               [](const self& s) { return !s.header || is_token(*s.header); });
  spec.require("prefix", "only the body scheme has a prefix; leave it out", [](const self& s) {
    return s.prefix.empty() || s.scheme == signature_scheme::body;
  });
  spec.require("tolerance", "needs another scheme, since a body's signature holds no time",
               [](const self& s) { return !s.tolerance || s.scheme != signature_scheme::body; });
  spec.require("secret", http::standard_webhooks_secret_expected, [](const self& s) {
    return s.scheme != signature_scheme::standard_webhooks || http::standard_webhooks_key(s.secret);
  });
}

std::shared_ptr<authenticator> make_authenticator(const hmac_settings& settings) {
  return std::make_shared<hmac_auth>(settings);
}

}  // namespace eddy::guards
