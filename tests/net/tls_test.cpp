#include "net/tls/tls.hpp"

#include <array>

#include <gtest/gtest.h>
#include <openssl/pem.h>
#include <openssl/x509.h>
#include <sys/socket.h>

#include "core/base/file_descriptor.hpp"

namespace eddy::net {
namespace {

/// The certificate and the key are in one text.
std::string self_signed(const char* name) {
  const std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)> key{
      EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"), EVP_PKEY_free};
  const std::unique_ptr<X509, decltype(&X509_free)> cert{X509_new(), X509_free};
  auto* subject = X509_get_subject_name(cert.get());
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(name), -1, -1, 0);
  X509_set_issuer_name(cert.get(), subject);
  X509_gmtime_adj(X509_getm_notBefore(cert.get()), -60);
  X509_gmtime_adj(X509_getm_notAfter(cert.get()), 3600);
  X509_set_pubkey(cert.get(), key.get());
  X509_sign(cert.get(), key.get(), nullptr);

  const std::unique_ptr<BIO, decltype(&BIO_free)> out{BIO_new(BIO_s_mem()), BIO_free};
  PEM_write_bio_X509(out.get(), cert.get());
  PEM_write_bio_PrivateKey(out.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr);
  char* text = nullptr;
  const auto size = BIO_get_mem_data(out.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

/// Whether a client of `host` accepts a server whose certificate is for svc.test.
bool accepts_server(const std::string& host) {
  const auto pem = self_signed("svc.test");
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()), 0);
  const file_descriptor near_end{ends[0]};
  const file_descriptor far_end{ends[1]};
  tls_session client{tls_context::client(true, pem, {}).value(), near_end.get(), {host}};
  const std::array own{tls_identity{pem, pem, ""}};
  tls_session server{tls_context::server(own, "").value(), far_end.get()};
  client.handshake();
  server.handshake();
  return client.handshake().result == transfer::state::moved;
}

TEST(Tls, AHostNameMayEndWithADot) {
  EXPECT_TRUE(accepts_server("svc.test"));
  EXPECT_TRUE(accepts_server("svc.test."));
  EXPECT_FALSE(accepts_server("other.test."));
}

}  // namespace
}  // namespace eddy::net
