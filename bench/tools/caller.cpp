// usage: caller tcp|tls PORT CONNECTIONS REQUEST_FILE REQUESTS REPLY_FILE same|any [UPGRADE_FILE]
//
// A load generator for what wrk cannot do: keep its connections from one run to the next, finish
// the requests it began, and send at a fixed rate.
//
// Each line of standard input, `SECONDS RATE`, starts a run, which ends with a line of JSON. At a
// rate of 0, every connection sends again as soon as it is answered. At any other, requests are due
// at even intervals and latency counts from then, so a stall counts against all that it delays.
// REQUEST_FILE holds that many requests of one size, which are sent in turn.
// Every reply must be a 200 with the size and the body of the one in REPLY_FILE. With `any`, the
// body's bytes may come in any order, and only their sum is compared.
// After a reply with `Connection: close`, the next request gets a new connection and TLS session.
// With UPGRADE_FILE, each connection sends that first, and the other files hold WebSocket frames.

#include <algorithm>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <deque>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include <sys/prctl.h>

#include "channel.hpp"

namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;

constexpr auto timeout = 20s;

std::string read_file(const char* path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(std::string("cannot read ") + path);
  return {std::istreambuf_iterator<char>(file), {}};
}

long long microseconds(nanoseconds time) { return time / 1us; }

struct connection {
  std::optional<loopback::channel> link;
  std::string_view unsent;
  std::string received;
  steady_clock::time_point due;
  bool busy = false;
};

class caller {
 public:
  caller(SSL_CTX* tls, int port, int connections, std::string requests, std::size_t count,
         const std::string& reply, bool any_order, std::string upgrade)
      : tls_(tls),
        port_(port),
        upgrade_(std::move(upgrade)),
        requests_(std::move(requests)),
        request_size_(requests_.size() / count),
        reply_start_(upgrade_.empty() ? "HTTP/1.1 200 " : ""),
        reply_end_(reply.substr(upgrade_.empty() ? reply.find("\r\n\r\n") : 0)),
        reply_size_(reply.size()),
        any_order_(any_order),
        closes_(::strcasestr(reply.c_str(), "\r\nConnection: close\r\n") != nullptr) {
    for (int i = 0; i < connections; ++i) {
      free_.push_back(&connections_.emplace_back());
      if (!closes_) open(*free_.back());
    }
  }

  void run(seconds length, double rate) {
    latencies_.clear();
    const auto start = steady_clock::now();
    const auto end = start + duration_cast<nanoseconds>(length);
    if (rate > 0) {
      pace(start, end, duration_cast<nanoseconds>(seconds(1 / rate)));
    } else {
      saturate(end);
    }
    while (free_.size() < connections_.size()) await_progress();
    report(steady_clock::now() - start);
  }

 private:
  void open(connection& fresh) {
    auto& link = fresh.link.emplace(port_, tls_);
    if (!upgrade_.empty()) switch_protocols(link);
    poller_.add(link.socket(), &fresh);
  }

  void switch_protocols(loopback::channel& link) {
    link.send(upgrade_);
    std::string head;
    for (const auto end = steady_clock::now() + timeout; !head.ends_with("\r\n\r\n");) {
      const auto bytes = link.receive(buffer_);
      if (!bytes || steady_clock::now() > end) break;
      head += *bytes;
      std::this_thread::yield();
    }
    if (!head.starts_with("HTTP/1.1 101 ")) throw std::runtime_error("no upgrade: " + head);
  }

  void saturate(steady_clock::time_point end) {
    while (steady_clock::now() < end) {
      while (!free_.empty()) begin(steady_clock::now());
      await_progress();
    }
  }

  void pace(steady_clock::time_point due, steady_clock::time_point end, nanoseconds interval) {
    while (due < end) {
      const auto now = steady_clock::now();
      if (now > end + timeout) throw std::runtime_error("the server cannot keep up");
      for (; due <= now && due < end && !free_.empty(); due += interval) begin(due);
      if (free_.empty()) {
        await_progress();
      } else {
        poll(std::max(0ns, due - steady_clock::now()));
      }
    }
  }

  void begin(steady_clock::time_point due) {
    auto& next = *free_.front();
    free_.pop_front();
    if (!next.link) open(next);
    next.due = due;
    next.busy = true;
    next.unsent = std::string_view(requests_).substr(next_request_, request_size_);
    next_request_ = (next_request_ + request_size_) % requests_.size();
    if (!write(next)) poller_.change(next.link->socket(), EPOLLIN | EPOLLOUT, &next);
  }

  void await_progress() {
    if (!poll(timeout)) throw std::runtime_error("the server does not answer");
  }

  bool poll(nanoseconds longest) {
    const timespec timeout{longest / 1s, (longest % 1s).count()};
    const auto events = poller_.wait(&timeout);
    for (const auto& event : events) {
      auto& ready = *static_cast<connection*>(event.data.ptr);
      if ((event.events & EPOLLOUT) && write(ready))
        poller_.change(ready.link->socket(), EPOLLIN, &ready);
      if (event.events != EPOLLOUT) read(ready);
    }
    return !events.empty();
  }

  /// Returns whether the whole request has gone.
  static bool write(connection& to) {
    const auto rest = to.link->send(to.unsent);
    if (!rest) throw std::runtime_error("the server closed a connection");
    to.unsent = *rest;
    return rest->empty();
  }

  void read(connection& from) {
    const auto bytes = from.link->receive(buffer_);
    if (!bytes) throw std::runtime_error("the server closed a connection: " + from.received);
    auto& reply = from.received.append(*bytes);
    const auto success = reply_start_;
    if (reply.size() < reply_size_ && success.starts_with(reply.substr(0, success.size()))) return;
    if (reply.size() != reply_size_ || !reply.starts_with(success) || !has_right_body(reply)) {
      throw std::runtime_error("a wrong reply: " + reply);
    }
    if (!from.busy || !from.unsent.empty()) throw std::runtime_error("a reply before its request");
    latencies_.push_back(steady_clock::now() - from.due);
    reply.clear();
    from.busy = false;
    if (closes_) from.link.reset();
    free_.push_back(&from);
  }

  bool has_right_body(std::string_view reply) const {
    if (reply.ends_with(reply_end_)) return true;
    const auto sum = [](auto bytes) { return std::accumulate(bytes.begin(), bytes.end(), 0LL); };
    return any_order_ &&
           sum(reply.substr(reply.size() - reply_end_.size())) == sum(std::string_view(reply_end_));
  }

  void report(nanoseconds elapsed) {
    if (latencies_.empty()) throw std::runtime_error("no request was made");
    std::ranges::sort(latencies_);
    const auto count = latencies_.size();
    std::cout << R"({"requests":)" << count << R"(,"microseconds":)" << microseconds(elapsed)
              << R"(,"p50":)" << microseconds(latencies_[count / 2]) << R"(,"p99":)"
              << microseconds(latencies_[count * 99 / 100]) << "}\n"
              << std::flush;
  }

  SSL_CTX* tls_;
  int port_;
  std::string upgrade_;
  std::string requests_;
  std::size_t request_size_;
  std::size_t next_request_ = 0;
  std::string_view reply_start_;
  std::string reply_end_;
  std::size_t reply_size_;
  bool any_order_;
  bool closes_;
  loopback::poller poller_;
  std::deque<connection> connections_;
  std::deque<connection*> free_;
  std::vector<nanoseconds> latencies_;
  char buffer_[16384]{};
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 8 && argc != 9) {
    std::fputs(
        "usage: caller tcp|tls PORT CONNECTIONS REQUEST_FILE REQUESTS REPLY_FILE same|any"
        " [UPGRADE_FILE]\n",
        stderr);
    return 2;
  }
  // By default a timer may fire 50 µs late, which would count as the server's latency.
  loopback::checked(::prctl(PR_SET_TIMERSLACK, 1UL), "prctl");
  std::signal(SIGPIPE, SIG_IGN);
  const auto context = loopback::client_context();
  caller load(std::string_view(argv[1]) == "tls" ? context.get() : nullptr, std::stoi(argv[2]),
              std::stoi(argv[3]), read_file(argv[4]), std::stoul(argv[5]), read_file(argv[6]),
              std::string_view(argv[7]) == "any", argc == 9 ? read_file(argv[8]) : "");
  for (double length = 0, rate = 0; std::cin >> length >> rate;) load.run(seconds(length), rate);
} catch (const std::exception& error) {
  std::fprintf(stderr, "caller: %s\n", error.what());
  return 1;
}
