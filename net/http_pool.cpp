#include "net/http_pool.hpp"

#include "net/upstream_call.hpp"

namespace eddy::net {
namespace {

constexpr std::chrono::seconds idle_lifetime{30};
constexpr std::ptrdiff_t max_idle = 8192;

}  // namespace

http_pool::http_pool(scheduler& loop, std::optional<tls_context> tls, const policy& rules)
    : rules_{&rules},
      connector_{loop, std::move(tls)},
      expiry_{loop, [this] { close_expired(); }} {}

http_pool::~http_pool() { count_idle(-idle_count_); }

future<tl::expected<http_response, call_failure>> http_pool::call(
    const origin& server, std::shared_ptr<const upstream_request> request, call_terms terms) {
  using stage = call_failure::stage;
  const auto self = shared_from_this();
  auto connection = terms.fresh_connection ? nullptr : take_idle(server);
  const bool pooled = connection != nullptr;
  if (!pooled) {
    auto opened = co_await open(server, std::min(terms.connect_by, terms.deadline()));
    if (!opened) {
      // Running out of descriptors says nothing about the server.
      const bool ours = opened.error().kind == fault::unavailable;
      co_return tl::unexpected{
          call_failure{std::move(opened.error()), ours ? stage::own_side : stage::connecting}};
    }
    connection = std::move(*opened);
    if (terms.unwanted != nullptr && terms.unwanted->fired()) {
      keep(server, std::move(connection));
      co_return tl::unexpected{
          call_failure{{fault::unavailable, "the caller is gone"}, stage::own_side}};
    }
  }
  auto recycle = [pool = weak_from_this(), server](std::shared_ptr<stream> used) {
    if (const auto owner = pool.lock()) owner->keep(server, std::move(used));
  };
  auto pending = call_on(std::move(connection), server, std::move(request), std::move(terms),
                         *rules_, std::move(recycle));
  auto answer = co_await pending;
  if (!answer && answer.error().when == stage::stale && !pooled) answer.error().when = stage::sent;
  co_return answer;
}

future<result<void>> http_pool::warm(origin server, instant deadline) {
  const auto self = shared_from_this();
  auto opened = co_await open(server, deadline);
  if (!opened) co_return fail(std::move(opened.error()));
  keep(server, std::move(*opened));
  co_return result<void>{};
}

future<result<std::shared_ptr<stream>>> http_pool::open(const origin& server, instant deadline) {
  auto pending = connector_.connect(server, deadline);
  auto opened = co_await pending;
  if (!opened) opened.error().summary.insert(0, "cannot connect: ");
  if (opened && on_opened) on_opened();
  co_return opened;
}

std::shared_ptr<stream> http_pool::take_idle(const origin& server) {
  auto& lists = idle_[server.secure ? 1 : 0];
  const auto found = lists.find(server.authority);
  if (found == lists.end() || found->second.empty()) return nullptr;
  auto connection = std::move(found->second.back().connection);
  found->second.pop_back();
  connection->on_unawaited = nullptr;
  count_idle(-1);
  return connection;
}

void http_pool::keep(const origin& server, std::shared_ptr<stream> connection) {
  if (idle_count_ >= max_idle) return;
  auto& list = idle_[server.secure ? 1 : 0][server.authority];
  // Whatever arrives on an idle connection, its end or stray bytes, makes it useless.
  connection->on_unawaited = [this, &list] {
    drop_if(list, [](const idle_connection& idle) {
      return idle.connection->input_state() != io::ok || !idle.connection->unread().empty();
    });
  };
  connection->release_consumed();
  list.push_back({std::move(connection), clock::now()});
  count_idle(1);
  if (!std::exchange(expiry_set_, true)) expiry_.set(from_now(idle_lifetime));
}

void http_pool::drop_if(idle_list& list,
                        const std::function<bool(const idle_connection&)>& unwanted) {
  count_idle(-static_cast<std::ptrdiff_t>(std::erase_if(list, [&](const idle_connection& idle) {
    if (!unwanted(idle)) return false;
    idle.connection->close();
    return true;
  })));
}

void http_pool::close_expired() {
  const auto oldest = clock::now() - idle_lifetime;
  for (auto& lists : idle_) {
    for (auto& [authority, list] : lists) {
      drop_if(list, [oldest](const idle_connection& idle) { return idle.since <= oldest; });
    }
    std::erase_if(lists, [](const auto& entry) { return entry.second.empty(); });
  }
  expiry_set_ = idle_count_ != 0;
  if (expiry_set_) expiry_.set(from_now(idle_lifetime / 2));
}

void http_pool::count_idle(std::ptrdiff_t change) {
  idle_count_ += change;
  if (on_idle_change) on_idle_change(change);
}

}  // namespace eddy::net
