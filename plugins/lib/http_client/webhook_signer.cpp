#include "plugins/lib/http_client/webhook_signer.hpp"

#include <ctime>

#include "core/encoding/base64.hpp"

namespace eddy::http {

void webhook_signer::describe(config::spec<webhook_signer>& spec) {
  using self = webhook_signer;
  spec.field("scheme", &self::scheme, "How requests are signed.").options({"standard_webhooks"});
  spec.field("secret", &self::secret, "The secret shared with the receiver, as `whsec_BASE64`.")
      .required();
}

void webhook_signer::sign(net::upstream_request& request, const exchange& origin) const {
  const auto& body = request.body->bytes;
  std::string id{request.headers.find("webhook-id").value_or("")};
  // A dot would let the ID pass for another split of the signed text.
  if (id.empty() || id.find('.') != std::string::npos) {
    // A retry has the same ID, and the messages of one split have different ones.
    const auto digest = crypto::mac_key{crypto::hash::sha256, origin.id.text()}.sign({id, body});
    constexpr std::size_t id_bytes = 18;
    id = "msg_" + base64_encode_for_url(digest.substr(0, id_bytes));
  }
  const auto time = std::to_string(std::time(nullptr));
  const auto& key = secret.key.value();
  request.headers.set("webhook-id", id);
  request.headers.set("webhook-timestamp", time);
  request.headers.set("webhook-signature",
                      "v1," + base64_encode(key.sign({id, ".", time, ".", body})));
}

std::optional<std::string> standard_webhooks_key(std::string_view secret) {
  constexpr std::string_view prefix = "whsec_";
  if (secret.starts_with(prefix)) secret.remove_prefix(prefix.size());
  return secret.empty() ? std::nullopt : base64_decode(secret);
}

}  // namespace eddy::http

bool eddy::config::codec<eddy::http::webhook_secret>::read(const node& source,
                                                           http::webhook_secret& out,
                                                           context& ctx) {
  std::string text;
  if (!config::read(source, text, ctx)) return false;
  const auto bytes = http::standard_webhooks_key(text);
  if (bytes) {
    out.key.emplace(crypto::hash::sha256, *bytes);
  } else {
    ctx.error(source, http::standard_webhooks_secret_expected);
  }
  return bytes.has_value();
}
