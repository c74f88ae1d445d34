#include "net/tls/tls.hpp"

#include <array>
#include <new>
#include <unordered_map>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/file_descriptor.hpp"
#include "core/base/text.hpp"

namespace eddy::net {
namespace {

/// Forward secrecy and authenticated encryption, as all ciphers of TLS 1.3 have.
constexpr const char* modern_ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";

template <auto release>
struct calls {
  void operator()(auto* object) const { release(object); }
};
using bio_ptr = std::unique_ptr<BIO, calls<BIO_free>>;
using certificate_ptr = std::unique_ptr<X509, calls<X509_free>>;

std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown error";
}

/// Clears this thread's OpenSSL error queue, where an old error would be taken for a session's own.
/// Peeking first costs far less than always clearing.
void forget_errors() {
  if (ERR_peek_error() != 0) ERR_clear_error();
}

tl::unexpected<error> unusable(const std::string& what) {
  return fail(fault::invalid, what + " (" + take_error() + ")");
}

bio_ptr reader_of(std::string_view pem) {
  return bio_ptr{BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size()))};
}

result<std::vector<certificate_ptr>> read_certificates(std::string_view pem) {
  const auto source = reader_of(pem);
  std::vector<certificate_ptr> all;
  while (auto* one = PEM_read_bio_X509(source.get(), nullptr, nullptr, nullptr)) {
    all.emplace_back(one);
  }
  const bool at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  if (all.empty() || !at_end) return unusable("expected certificates in PEM");
  ERR_clear_error();
  return all;
}

void free_issuers(STACK_OF(X509) * issuers) { sk_X509_pop_free(issuers, X509_free); }

struct parsed_identity {
  certificate_ptr leaf;
  std::unique_ptr<EVP_PKEY, calls<EVP_PKEY_free>> key;
  std::unique_ptr<STACK_OF(X509), calls<free_issuers>> issuers{sk_X509_new_null()};
};

result<parsed_identity> parse_identity(const tls_identity& own) {
  auto chain = read_certificates(own.chain);
  if (!chain) return fail(chain.error());
  parsed_identity parsed;
  parsed.leaf = std::move(chain->front());
  // Without a password OpenSSL would ask on the terminal, so an empty one is given.
  auto password = own.password;
  parsed.key.reset(
      PEM_read_bio_PrivateKey(reader_of(own.key).get(), nullptr, nullptr, password.data()));
  if (!parsed.key)
    return unusable("expected a private key in PEM, with its password if it has one");
  for (const auto& issuer : std::span{*chain}.subspan(1)) {
    if (X509_add_cert(parsed.issuers.get(), issuer.get(), X509_ADD_FLAG_UP_REF) != 1)
      throw std::bad_alloc{};
  }
  return parsed;
}

result<void> use_identity(SSL_CTX* context, const tls_identity& own) {
  const auto parsed = parse_identity(own);
  if (!parsed) return fail(parsed.error());
  if (SSL_CTX_use_cert_and_key(context, parsed->leaf.get(), parsed->key.get(), nullptr, 1) != 1) {
    return unusable("the key and the certificate cannot be used together");
  }
  if (SSL_CTX_set1_chain(context, parsed->issuers.get()) != 1) return unusable("unusable chain");
  return {};
}

/// Returns the certificate's DNS names in lower case, or its common name if it has none.
std::vector<std::string> host_names_of(const X509* certificate) {
  std::vector<std::string> names;
  const auto add = [&](const ASN1_STRING* name) {
    names.push_back(ascii_lower({reinterpret_cast<const char*>(ASN1_STRING_get0_data(name)),
                                 static_cast<std::size_t>(ASN1_STRING_length(name))}));
  };
  const std::unique_ptr<GENERAL_NAMES, calls<GENERAL_NAMES_free>> listed{
      static_cast<GENERAL_NAMES*>(
          X509_get_ext_d2i(certificate, NID_subject_alt_name, nullptr, nullptr))};
  for (int i = 0; i < sk_GENERAL_NAME_num(listed.get()); ++i) {
    int type = 0;
    const auto* name = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(listed.get(), i), &type);
    if (type == GEN_DNS) add(static_cast<const ASN1_STRING*>(name));
  }
  const auto* subject = X509_get_subject_name(certificate);
  const int common = X509_NAME_get_index_by_NID(subject, NID_commonName, -1);
  if (names.empty() && common >= 0)
    add(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, common)));
  return names;
}

result<void> trust(SSL_CTX* context, std::string_view roots) {
  const auto all = read_certificates(roots);
  if (!all) return fail(all.error());
  for (const auto& root : *all) {
    X509_STORE_add_cert(SSL_CTX_get_cert_store(context), root.get());
    SSL_CTX_add_client_CA(context, root.get());
  }
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  return {};
}

/// ALPN's list, best first. Each name follows its length.
constexpr std::array<unsigned char, 12> protocols{2,   'h', '2', 8,   'h', 't',
                                                  't', 'p', '/', '1', '.', '1'};

/// OpenSSL's ALPN callback.
int choose_protocol(SSL* session, const unsigned char** chosen, unsigned char* size,
                    const unsigned char* offered, unsigned offered_size, void* /*unused*/) {
  // Browsers refuse HTTP/2 over a cipher that is not modern (RFC 9113, 9.2.2).
  const auto* cipher = SSL_get_pending_cipher(session);
  const bool modern = cipher == nullptr || (SSL_CIPHER_is_aead(cipher) == 1 &&
                                            SSL_CIPHER_get_kx_nid(cipher) != NID_kx_rsa);
  const auto own = std::span{protocols}.subspan(modern ? 0 : 1 + protocols.front());
  const int result =
      SSL_select_next_proto(const_cast<unsigned char**>(chosen), size, own.data(),
                            static_cast<unsigned>(own.size()), offered, offered_size);
  return result == OPENSSL_NPN_NEGOTIATED ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_NOACK;
}

std::shared_ptr<SSL_CTX> make_context(const SSL_METHOD* method) {
  std::shared_ptr<SSL_CTX> context{SSL_CTX_new(method), SSL_CTX_free};
  if (!context) throw std::bad_alloc{};
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_read_ahead(context.get(), 1);
  return context;
}

}  // namespace

/// A server's certificates by host name. They share one OpenSSL context, so the name that a caller
/// asks for cannot change the ciphers or the check of its own certificate.
class tls_context::certificate_index {
 public:
  void add(parsed_identity identity) {
    const auto shared = std::make_shared<const parsed_identity>(std::move(identity));
    for (const auto& name : host_names_of(shared->leaf.get())) by_name_[name].push_back(shared);
  }

  /// OpenSSL's certificate callback. Returns 0 to end the handshake.
  static int choose(SSL* session, void* self) {
    const char* asked = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
    const auto* found =
        asked != nullptr ? static_cast<certificate_index*>(self)->find(asked) : nullptr;
    if (found == nullptr) return 1;
    SSL_certs_clear(session);
    // A session holds one certificate for each type of key, and refuses a second.
    bool usable = false;
    for (const auto& one : *found) {
      usable |= SSL_use_cert_and_key(session, one->leaf.get(), one->key.get(), one->issuers.get(),
                                     0) == 1;
    }
    forget_errors();
    return usable ? 1 : 0;
  }

 private:
  using identities = std::vector<std::shared_ptr<const parsed_identity>>;

  const identities* find(std::string_view asked) const {
    if (asked.ends_with('.')) asked.remove_suffix(1);
    auto name = ascii_lower(asked);
    auto found = by_name_.find(name);
    // A wildcard stands for exactly one label.
    if (found == by_name_.end()) found = by_name_.find(name.replace(0, name.find('.'), "*"));
    return found != by_name_.end() ? &found->second : nullptr;
  }

  std::unordered_map<std::string, identities> by_name_;
};

result<tls_context> tls_context::server(std::span<const tls_identity> own,
                                        std::string_view client_roots, const std::string& ciphers) {
  tls_context made;
  made.context_ = make_context(TLS_server_method());
  auto* context = made.context_.get();
  SSL_CTX_set_alpn_select_cb(context, choose_protocol, nullptr);
  // Sessions resume by ticket, which needs no cache shared between shards.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  // Each connection gives its client a new ticket, so a second would seldom be used.
  SSL_CTX_set_num_tickets(context, 1);
  constexpr std::array<unsigned char, 4> application{'e', 'd', 'd', 'y'};
  SSL_CTX_set_session_id_context(context, application.data(), application.size());
  if (SSL_CTX_set_cipher_list(context, ciphers.empty() ? modern_ciphers : ciphers.c_str()) != 1) {
    return unusable("ciphers names no cipher of TLS 1.2");
  }
  if (auto used = use_identity(context, own.front()); !used) return fail(used.error());
  if (own.size() > 1) {
    made.index_ = std::make_shared<certificate_index>();
    for (const auto& identity : own) {
      auto parsed = parse_identity(identity);
      if (!parsed) return fail(parsed.error());
      made.index_->add(std::move(*parsed));
    }
    SSL_CTX_set_cert_cb(context, certificate_index::choose, made.index_.get());
  }
  if (!client_roots.empty()) {
    if (auto trusted = trust(context, client_roots); !trusted) return fail(trusted.error());
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  }
  return made;
}

result<tls_context> tls_context::client(bool verify, std::string_view roots,
                                        std::span<const tls_identity> own) {
  tls_context made;
  made.context_ = make_context(TLS_client_method());
  auto* context = made.context_.get();
  SSL_CTX_set_verify(context, verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  if (roots.empty()) {
    SSL_CTX_set_default_verify_paths(context);
  } else if (auto trusted = trust(context, roots); !trusted) {
    return fail(trusted.error());
  }
  for (const auto& identity : own) {
    if (auto used = use_identity(context, identity); !used) return fail(used.error());
  }
  return made;
}

void tls_session::releaser::operator()(ssl_st* session) const { SSL_free(session); }

tls_session::tls_session(const tls_context& settings, int socket)
    : index_{settings.index_}, session_{SSL_new(settings.context_.get())} {
  if (!session_ || SSL_set_fd(session_.get(), socket) != 1) throw std::bad_alloc{};
  SSL_set_accept_state(session_.get());
}

tls_session::tls_session(const tls_context& settings, int socket, const tls_server_choice& server)
    : tls_session{settings, socket} {
  SSL_set_connect_state(session_.get());
  if (server.offers_http2) SSL_set_alpn_protos(session_.get(), protocols.data(), protocols.size());
  const auto& host = server.host;
  // An IP address is verified as an address, and must not be sent as SNI.
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session_.get()), host.c_str()) == 1) return;
  // The final dot of an absolute name is for DNS. Certificates and SNI have none (RFC 6066, 3).
  const auto name = host.substr(0, host.size() - (host.size() > 1 && host.ends_with('.') ? 1 : 0));
  if (SSL_set1_host(session_.get(), name.c_str()) != 1) throw std::bad_alloc{};
  SSL_set_tlsext_host_name(session_.get(), name.c_str());
  ERR_clear_error();
}

transfer tls_session::interpret(int returned, std::size_t bytes) {
  if (returned == 1) return {transfer::state::moved, bytes};
  switch (SSL_get_error(session_.get(), returned)) {
    case SSL_ERROR_WANT_READ:
      return {transfer::state::needs_read};
    case SSL_ERROR_WANT_WRITE:
      return {transfer::state::needs_write};
    case SSL_ERROR_ZERO_RETURN:
      failure_ = "closed by the peer";
      return {transfer::state::closed};
    case SSL_ERROR_SYSCALL:
      failure_ = describe_errno();
      ERR_clear_error();
      return {transfer::state::failed};
    default:
      failure_ = take_error();
      if (const auto verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
        failure_.append(": ").append(X509_verify_cert_error_string(verdict));
      }
      return {transfer::state::failed};
  }
}

transfer tls_session::handshake() {
  forget_errors();
  return interpret(SSL_do_handshake(session_.get()), 0);
}

transfer tls_session::read(std::span<char> into) {
  forget_errors();
  std::size_t bytes = 0;
  const int returned = SSL_read_ex(session_.get(), into.data(), into.size(), &bytes);
  return interpret(returned, bytes);
}

transfer tls_session::write(std::span<const std::string_view> pieces) {
  // Small pieces share a record, and so a system call.
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> joined;
  auto record = pieces.front().substr(0, joined.size());
  if (record.size() < joined.size() && pieces.size() > 1) record = join_into(joined, pieces);
  forget_errors();
  std::size_t bytes = 0;
  const int returned = SSL_write_ex(session_.get(), record.data(), record.size(), &bytes);
  return interpret(returned, bytes);
}

bool tls_session::holds_input() const { return SSL_has_pending(session_.get()) == 1; }

void tls_session::send_close_notify() {
  if (failure_.empty() || SSL_get_shutdown(session_.get()) == SSL_RECEIVED_SHUTDOWN) {
    SSL_shutdown(session_.get());
  }
}

bool tls_session::chose_http2() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(session_.get(), &name, &size);
  return std::string_view{reinterpret_cast<const char*>(name), size} == "h2";
}

tls_info tls_session::info() const {
  tls_info known{SSL_get_version(session_.get()),
                 SSL_CIPHER_standard_name(SSL_get_current_cipher(session_.get())),
                 {}};
  if (const auto* peer = SSL_get0_peer_certificate(session_.get())) {
    const bio_ptr out{BIO_new(BIO_s_mem())};
    X509_NAME_print_ex(out.get(), X509_get_subject_name(peer), 0, XN_FLAG_RFC2253);
    char* text = nullptr;
    const auto size = BIO_get_mem_data(out.get(), &text);
    known.subject.assign(text, static_cast<std::size_t>(size));
  }
  return known;
}

}  // namespace eddy::net
