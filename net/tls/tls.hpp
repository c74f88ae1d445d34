#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/error.hpp"
#include "core/http/http_request.hpp"
#include "net/socket/transfer.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace eddy::net {

/// A certificate chain and its private key, as PEM.
struct tls_identity {
  std::string chain;
  std::string key;
  std::string password;

  bool operator==(const tls_identity&) const = default;
};

/// The settings that sessions start from. Immutable, and shared by all shards.
class tls_context {
 public:
  /// With `client_roots` (PEM), callers must show a certificate that one of them issued.
  ///
  /// The caller's SNI chooses among `own`, whose first is the default. `ciphers` is an OpenSSL list
  /// for TLS 1.2. If it is empty, only forward-secret AEAD ciphers are offered.
  static result<tls_context> server(std::span<const tls_identity> own,
                                    std::string_view client_roots, const std::string& ciphers = {});

  /// Trusts `roots` (PEM), or the system's when that is empty.
  static result<tls_context> client(bool verify, std::string_view roots,
                                    std::span<const tls_identity> own);

 private:
  friend class tls_session;

  class certificate_index;

  std::shared_ptr<ssl_ctx_st> context_;
  /// Null unless a server has several certificates.
  std::shared_ptr<certificate_index> index_;
};

/// What a client asks of its server.
struct tls_server_choice {
  /// The certificate must name it.
  std::string host;
  bool offers_http2 = false;
};

/// TLS over one non-blocking socket.
class tls_session {
 public:
  /// As the server.
  tls_session(const tls_context& settings, int socket);
  /// As the client.
  tls_session(const tls_context& settings, int socket, const tls_server_choice& server);

  transfer handshake();
  transfer read(std::span<char> into);
  /// After `needs_write`, call it again with the same bytes.
  transfer write(std::span<const std::string_view> pieces);
  /// Whether OpenSSL has buffered bytes from the socket that `read` has not returned yet.
  bool holds_input() const;
  void send_close_notify();

  /// Why the last call failed.
  const std::string& failure() const { return failure_; }
  tls_info info() const;

  /// Whether the handshake chose HTTP/2, by ALPN.
  bool chose_http2() const;

 private:
  struct releaser {
    void operator()(ssl_st* session) const;
  };

  transfer interpret(int returned, std::size_t bytes);

  /// OpenSSL calls it during the handshake.
  std::shared_ptr<tls_context::certificate_index> index_;
  std::unique_ptr<ssl_st, releaser> session_;
  std::string failure_;
};

}  // namespace eddy::net
