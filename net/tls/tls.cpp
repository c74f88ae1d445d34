#include "net/tls/tls.hpp"

#include <array>
#include <new>
#include <vector>

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "core/base/file_descriptor.hpp"

namespace eddy::net {
namespace {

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

result<void> use_identity(SSL_CTX* context, const tls_identity& own) {
  const auto chain = read_certificates(own.chain);
  if (!chain) return fail(chain.error());
  // Without a password OpenSSL would ask on the terminal, so an empty one is given.
  auto password = own.password;
  const std::unique_ptr<EVP_PKEY, calls<EVP_PKEY_free>> key{
      PEM_read_bio_PrivateKey(reader_of(own.key).get(), nullptr, nullptr, password.data())};
  if (!key) return unusable("expected a private key in PEM, with its password if it has one");
  if (SSL_CTX_use_cert_and_key(context, chain->front().get(), key.get(), nullptr, 1) != 1) {
    return unusable("the key and the certificate cannot be used together");
  }
  for (const auto& issuer : std::span{*chain}.subspan(1)) {
    if (SSL_CTX_add1_chain_cert(context, issuer.get()) != 1) return unusable("unusable chain");
  }
  return {};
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

result<tls_context> tls_context::server(const tls_identity& own, std::string_view client_roots) {
  tls_context made;
  made.context_ = make_context(TLS_server_method());
  auto* context = made.context_.get();
  // Sessions resume by ticket, which needs no cache shared between shards.
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  constexpr std::array<unsigned char, 4> application{'e', 'd', 'd', 'y'};
  SSL_CTX_set_session_id_context(context, application.data(), application.size());
  if (auto used = use_identity(context, own); !used) return fail(used.error());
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
    : session_{SSL_new(settings.context_.get())} {
  if (!session_ || SSL_set_fd(session_.get(), socket) != 1) throw std::bad_alloc{};
  SSL_set_accept_state(session_.get());
}

tls_session::tls_session(const tls_context& settings, int socket, const std::string& host)
    : tls_session{settings, socket} {
  SSL_set_connect_state(session_.get());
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
