#include "net/http/http_pool.hpp"

#include <algorithm>
#include <vector>

#include "net/http1/upstream_call.hpp"

namespace eddy::net {
namespace {

constexpr std::chrono::milliseconds shortest_sweep_gap{250};
constexpr std::chrono::seconds longest_sweep_gap{5};
constexpr std::ptrdiff_t max_idle = 8192;

}  // namespace

/// The idle connections to one origin. Calls in flight keep the list alive, even past its pool.
class http_pool::idle_list final : public idle_connections {
 public:
  idle_list(http_pool& owner, host_port name)
      : owner_{&owner}, policy_{owner.policy_}, name_{std::move(name)} {}

  const pipeline_policy& policy() const { return *policy_; }

  void note_opened() {
    name_gone_ = false;
    if (owner_ != nullptr && owner_->on_opened) owner_->on_opened();
  }

  /// Returns the most recently used connection that is still usable, or null.
  std::shared_ptr<stream> take() {
    while (!idle_.empty()) {
      auto connection = std::move(idle_.back().connection);
      const auto expires = idle_.back().expires;
      idle_.pop_back();
      owner_->count_idle(-1);
      connection->on_unexpected_input = nullptr;
      if (connection->silent() && clock::now() < expires) return connection;
      connection->close();
    }
    return nullptr;
  }

  void keep(std::shared_ptr<stream> connection, duration server_timeout) override {
    if (owner_ == nullptr || owner_->idle_count_ >= max_idle || name_gone_) return;
    // An idle connection is unusable once it receives anything: stray bytes, or its end.
    connection->on_unexpected_input = [this] { close_unusable(instant::min()); };
    connection->release_consumed();
    // Expire early. The server's idle timer started before its response arrived, and the next
    // request needs time to reach it.
    const auto margin = std::min<duration>(server_timeout / 4, std::chrono::seconds{1});
    const auto expires = from_now(std::min(owner_->idle_timeout_, server_timeout - margin));
    idle_.push_back({std::move(connection), expires});
    owner_->sweep_by(expires);
    owner_->count_idle(1);
  }

  /// Closes expired connections, or all if the host's name is gone. Returns the next expiry.
  instant sweep(instant now) {
    name_gone_ = owner_->connector_->names().is_gone(name_);
    close_unusable(name_gone_ ? never : now);
    return idle_.empty() ? never : std::ranges::min_element(idle_, {}, &entry::expires)->expires;
  }

  void close_unusable(instant expired_by) {
    const auto closed = std::erase_if(idle_, [expired_by](const entry& one) {
      if (one.expires > expired_by && one.connection->silent()) return false;
      one.connection->close();
      return true;
    });
    owner_->count_idle(-static_cast<std::ptrdiff_t>(closed));
  }

  void detach() {
    close_unusable(never);
    owner_ = nullptr;
  }

  bool empty() const { return idle_.empty(); }

 private:
  struct entry {
    std::shared_ptr<stream> connection;
    instant expires;
  };

  http_pool* owner_;
  std::shared_ptr<const pipeline_policy> policy_;
  host_port name_;
  bool name_gone_ = false;
  std::vector<entry> idle_;
};

http_pool::http_pool(scheduler& loop, std::optional<tls_context> tls, const pipeline_policy& policy,
                     duration idle_timeout, const std::vector<std::string>& dns_servers)
    : policy_{std::make_shared<const pipeline_policy>(policy)},
      connector_{std::make_shared<connector>(loop, std::move(tls), dns_servers)},
      idle_timeout_{idle_timeout},
      sweeper_{loop, [this] { sweep(); }} {}

// NOLINTNEXTLINE(bugprone-exception-escape): a stream that is shared can always share itself.
http_pool::~http_pool() {
  for (const auto& lists : idle_) {
    for (const auto& [authority, list] : lists) list->detach();
  }
}

future<tl::expected<http_response, call_failure>> http_pool::call(
    const origin& server, std::shared_ptr<const upstream_request> request, call_options&& options) {
  const auto& list = idle_at(server);
  auto connection = options.fresh_connection ? nullptr : list->take();
  if (!connection) return connect_and_call(server, std::move(request), std::move(options));
  return call_on(std::move(connection), server, std::move(request), std::move(options), *policy_,
                 list);
}

future<tl::expected<http_response, call_failure>> http_pool::connect_and_call(
    const origin& server, std::shared_ptr<const upstream_request> request, call_options options) {
  using stage = call_failure::stage;
  const auto list = idle_at(server);
  auto opened = co_await open(server, std::min(options.connect_by, options.deadline()));
  if (!opened) {
    // Running out of file descriptors is not the server's fault.
    const bool ours = opened.error().kind == fault::unavailable;
    co_return tl::unexpected{
        call_failure{std::move(opened.error()), ours ? stage::own_side : stage::connecting}};
  }
  if (options.cancelled != nullptr && options.cancelled->fired()) {
    list->keep(std::move(*opened), duration::max());
    co_return tl::unexpected{
        call_failure{{fault::unavailable, "the caller is gone"}, stage::own_side}};
  }
  options.fresh_connection = true;
  auto pending = call_on(std::move(*opened), server, std::move(request), std::move(options),
                         list->policy(), list);
  co_return co_await pending;
}

future<result<void>> http_pool::warm(origin server, instant deadline) {
  const auto list = idle_at(server);
  auto opened = co_await open(server, deadline);
  if (!opened) co_return fail(std::move(opened.error()));
  list->keep(std::move(*opened), duration::max());
  co_return result<void>{};
}

future<lookup_result> http_pool::resolve(host_port name, instant deadline) {
  const auto own_connector = connector_;
  auto resolving = own_connector->names().resolve(std::move(name), deadline);
  co_return co_await resolving;
}

future<result<std::shared_ptr<stream>>> http_pool::open(const origin& server, instant deadline) {
  const auto list = idle_at(server);
  const auto own_connector = connector_;
  auto pending = own_connector->connect(server, deadline);
  auto opened = co_await pending;
  if (!opened) opened.error().summary.insert(0, "cannot connect: ");
  if (opened) list->note_opened();
  co_return opened;
}

const std::shared_ptr<http_pool::idle_list>& http_pool::idle_at(const origin& server) {
  auto& lists = idle_[server.secure ? 1 : 0];
  auto& list = server.peer.empty() ? lists[server.authority] : lists[server.text()];
  if (list) return list;
  sweep_by(from_now(longest_sweep_gap));
  return list = std::make_shared<idle_list>(*this, server.address);
}

void http_pool::sweep_by(instant due) {
  if (due >= next_sweep_) return;
  next_sweep_ = std::min(next_sweep_, std::max(due, from_now(shortest_sweep_gap)));
  sweeper_.set(next_sweep_);
}

void http_pool::sweep() {
  const auto now = clock::now();
  auto due = later(now, longest_sweep_gap);
  for (auto& lists : idle_) {
    for (const auto& [authority, list] : lists) due = std::min(due, list->sweep(now));
    std::erase_if(lists, [](const auto& entry) {
      return entry.second->empty() && entry.second.use_count() == 1;
    });
  }
  next_sweep_ = never;
  if (!idle_[0].empty() || !idle_[1].empty()) sweep_by(due);
}

void http_pool::count_idle(std::ptrdiff_t change) {
  idle_count_ += change;
  if (on_idle_change) on_idle_change(change);
}

}  // namespace eddy::net
