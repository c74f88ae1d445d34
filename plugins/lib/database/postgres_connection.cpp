#include "plugins/lib/database/postgres_connection.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include "core/base/text.hpp"
#include "plugins/lib/database/libpq.hpp"
#include "plugins/lib/database/postgres_errors.hpp"
#include "plugins/lib/database/session.hpp"

namespace eddy::database::postgres {
namespace {

std::string first_line_of_error(const pg_conn* handle) {
  const std::string_view text = libpq().PQerrorMessage(handle);
  return std::string{text.substr(0, text.find('\n'))};
}

/// A Unix socket refuses TCP's options, and works without them.
void set_option(int socket, int level, int name, int setting) {
  ::setsockopt(socket, level, name, &setting, sizeof setting);
}

/// Returns null, which libpq takes as "not set", if the environment has the setting.
const char* unless_in_environment(const char* variable, const char* setting) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing changes the environment once shards run.
  return std::getenv(variable) == nullptr ? setting : nullptr;
}

}  // namespace

std::optional<std::string> dsn_problem(const std::string& dsn) {
  try {
    libpq();
  } catch (const std::runtime_error& missing) {
    return missing.what();
  }
  // libpq's own explanation may quote the password.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      libpq().PQconninfoParse(dsn.c_str(), nullptr), libpq().PQconninfoFree};
  if (!options) {
    return "expected a URL or key=value pairs, with only the parameters that libpq knows; a "
           "server setting such as search_path goes in options";
  }
  for (const auto* one = options.get(); one->keyword != nullptr; ++one) {
    const std::string_view key = one->keyword;
    const std::string_view text = one->val != nullptr ? one->val : "";
    // Part of the password would become a name that errors quote.
    const bool misread = key == "port"
                             ? text.find_first_not_of("0123456789,") != std::string_view::npos
                             : (key == "host" || key == "dbname") && dsn.starts_with("postgres") &&
                                   text.find('@', 1) != std::string_view::npos;
    if (misread) return "the host or port is invalid; percent-encode any @ or / in the password";
  }
  return std::nullopt;
}

void libpq_deleter::operator()(pg_conn* handle) const { libpq().PQfinish(handle); }
void libpq_deleter::operator()(pg_result* handle) const { libpq().PQclear(handle); }

result<connection> connection::open(const std::string& dsn) {
  // The DSN overrides what precedes it. Bento's driver requires TLS by default too.
  const auto keys =
      std::to_array<const char*>({"sslmode", "connect_timeout", "fallback_application_name",
                                  "dbname", "client_encoding", nullptr});
  const auto values = std::to_array<const char*>({unless_in_environment("PGSSLMODE", "require"),
                                                  unless_in_environment("PGCONNECT_TIMEOUT", "4"),
                                                  "eddy", dsn.c_str(), "UTF8", nullptr});
  connection made{libpq().PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1)};
  if (libpq().PQstatus(made.get()) != CONNECTION_OK ||
      libpq().PQsetnonblocking(made.get(), 1) != 0) {
    return fail(outage(fault::unavailable,
                       "cannot connect to PostgreSQL: " + first_line_of_error(made.get())));
  }
  // By default, libpq prints notices, which may quote values.
  libpq().PQsetNoticeReceiver(made.get(), [](void*, const PGresult*) {}, nullptr);
  return made;
}

void connection::check(int sent) const {
  if (sent == 0) throw_lost();
}

void connection::throw_lost() const {
  throw lost{outage(fault::delivery, "the connection to PostgreSQL was lost")};
}

connection::cork::cork(const connection& link) : socket_{libpq().PQsocket(link.get())} {
  set_option(socket_, IPPROTO_TCP, TCP_CORK, 1);
}

connection::cork::~cork() { set_option(socket_, IPPROTO_TCP, TCP_CORK, 0); }

void connection::gather(std::size_t bytes) const {
  if (libpq().PQisBusy(get()) == 0 || libpq().PQflush(get()) != 0) return;
  // More would make the kernel enlarge the socket's buffer.
  constexpr std::size_t most_bytes = std::size_t{32} << 10U;
  constexpr int longest_wait_ms = 10;
  pollfd socket{libpq().PQsocket(get()), POLLIN, 0};
  set_option(socket.fd, SOL_SOCKET, SO_RCVLOWAT, static_cast<int>(std::min(bytes, most_bytes)));
  ::poll(&socket, 1, longest_wait_ms);
  set_option(socket.fd, SOL_SOCKET, SO_RCVLOWAT, 1);
}

reply connection::next(duration timeout) const {
  while (libpq().PQisBusy(get()) != 0) {
    const int unsent = libpq().PQflush(get());
    if (unsent < 0) throw_lost();
    // A flush that cannot finish also reads.
    if (libpq().PQisBusy(get()) == 0) break;
    pollfd socket{libpq().PQsocket(get()),
                  static_cast<short>(unsent != 0 ? POLLIN | POLLOUT : POLLIN), 0};
    const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
    if (::poll(&socket, 1, static_cast<int>(milliseconds)) == 0) {
      throw lost{outage(fault::timeout, "PostgreSQL has stopped responding")};
    }
    check(libpq().PQconsumeInput(get()));
  }
  reply received{libpq().PQgetResult(get())};
  const auto severity = error_field(received.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
  if (libpq().PQstatus(get()) != CONNECTION_OK || severity == "FATAL" || severity == "PANIC")
    throw_lost();
  const auto status = libpq().PQresultStatus(received.get());
  if (status == PGRES_COPY_IN || status == PGRES_COPY_OUT || status == PGRES_COPY_BOTH) {
    throw lost{{fault::refused, "COPY to or from the client is not supported"}};
  }
  return received;
}

result<reply> connection::finish(int sent, duration timeout) const {
  check(sent);
  reply last;
  while (auto received = next(timeout)) last = std::move(received);
  if (libpq().PQresultStatus(last.get()) == PGRES_FATAL_ERROR) {
    return fail(error_of(last.get(), /*may_quote_values=*/false));
  }
  return last;
}

bool connection::hung_up() const {
  pollfd socket{libpq().PQsocket(get()), POLLIN, 0};
  return ::poll(&socket, 1, 0) != 0;
}

}  // namespace eddy::database::postgres
