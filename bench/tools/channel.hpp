#pragma once

#include <memory>
#include <stdexcept>

#include <fcntl.h>
#include <openssl/ssl.h>

#include "loopback.hpp"

namespace loopback {

using tls_context = std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)>;

/// Fixes the version, the cipher and the key exchange, so that every server does the same work.
inline tls_context client_context() {
  tls_context context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  if (!context || !SSL_CTX_set_min_proto_version(context.get(), TLS1_3_VERSION) ||
      !SSL_CTX_set_ciphersuites(context.get(), "TLS_AES_256_GCM_SHA384") ||
      !SSL_CTX_set1_groups_list(context.get(), "X25519:P-256")) {
    throw std::runtime_error("cannot set up TLS");
  }
  SSL_CTX_set_mode(context.get(), SSL_MODE_ENABLE_PARTIAL_WRITE);
  return context;
}

/// A client's connection, with TLS if it is given a context. Only its constructor blocks.
class channel {
 public:
  channel(int port, SSL_CTX* context) : socket_(connect(port)) {
    if (!context) return;
    const timeval timeout{20, 0};
    checked(::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout),
            "setsockopt");
    tls_.reset(SSL_new(context));
    if (!tls_ || !SSL_set_fd(tls_.get(), socket_.get()) || SSL_connect(tls_.get()) != 1) {
      throw std::runtime_error("the TLS handshake failed");
    }
    checked(::fcntl(socket_.get(), F_SETFL, O_NONBLOCK), "fcntl");
  }

  const descriptor& socket() const { return socket_; }

  /// `space` must hold a whole TLS record, 16 KiB, since epoll cannot see what OpenSSL keeps.
  std::optional<std::string_view> receive(std::span<char> space) {
    if (!tls_) return loopback::receive(socket_, space);
    std::size_t size = 0;
    if (ended(SSL_read_ex(tls_.get(), space.data(), space.size(), &size))) return std::nullopt;
    return std::string_view(space.data(), size);
  }

  std::optional<std::string_view> send(std::string_view bytes) {
    if (!tls_) return loopback::send(socket_, bytes);
    std::size_t size = 0;
    if (ended(SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &size))) return std::nullopt;
    return bytes.substr(size);
  }

 private:
  bool ended(int result) const {
    const int error = SSL_get_error(tls_.get(), result);
    return error != SSL_ERROR_NONE && error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE;
  }

  descriptor socket_;
  std::unique_ptr<SSL, decltype(&SSL_free)> tls_{nullptr, SSL_free};
};

}  // namespace loopback
