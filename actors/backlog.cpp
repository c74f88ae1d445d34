#include "actors/backlog.hpp"

#include "actors/protocol.hpp"
#include "actors/runtime/shard.hpp"
#include "core/plugin/input.hpp"

namespace eddy::actors {

/// Used only on the source's shard.
class backlog::state : public std::enable_shared_from_this<state> {
 public:
  state(placement where, const plugin::identity& owner, const plugin::input_plan& plan,
        std::function<source_links()> link, std::function<void()> on_finished)
      : where_{std::move(where)},
        host_{loop(), *where_.pipeline, owner},
        source_{static_cast<plugin::source*>(plan.instantiate().release())},
        link_{std::move(link)},
        on_finished_{std::move(on_finished)} {}

  net::event_loop& loop() const { return where_.home->loop(); }
  plugin::source& source() const { return *source_; }

  detached open() {
    try {
      source_->open(host_);
      co_await source_->acquire(host_);
    } catch (const std::exception& thrown) {
      where_.abort(host_.self, thrown);
    }
    where_.opening.reset();
  }

  detached spawn_when_readable() {
    try {
      const bool readable = co_await source_->wait_until_readable(host_);
      if (readable) co_return spawn();
    } catch (const std::exception& thrown) {
      where_.abort(host_.self, thrown);
    }
    co_await source_->close(host_);
    on_finished_();
  }

  void end_when_empty(bool retired) {
    retired_ = retired;
    source_->end_when_empty(retired);
    if (retired && actor_) tell(actor_, actors::flush{true});
  }

  void stop_actor() {
    if (actor_) tell(std::exchange(actor_, nullptr), actors::stop{});
  }

 private:
  void spawn() {
    auto links = link_();
    links.on_finished = on_finished_;
    // The source may refer to `host_`, so the actor keeps both alive.
    actor_ = spawn_opened_source(where_, host_.self, {shared_from_this(), source_.get()},
                                 std::move(links));
    tell(actor_, actors::start_reading{});
    if (retired_) tell(actor_, actors::flush{true});
  }

  placement where_;
  plugin::host host_;
  std::unique_ptr<plugin::source> source_;
  std::function<source_links()> link_;
  std::function<void()> on_finished_;
  caf::actor actor_;
  bool retired_ = false;
};

template <class Function>
void backlog::post(Function task) const {
  state_->loop().post([own = state_, task] { task(*own); });
}

backlog::backlog(placement where, const plugin::identity& owner, const plugin::input_plan& plan,
                 std::function<source_links()> link, std::function<void()> on_finished)
    : state_{std::make_shared<state>(std::move(where), owner, plan, std::move(link),
                                     std::move(on_finished))} {
  post([](state& own) { own.open(); });
}

void backlog::start_reading() const {
  post([](state& own) { own.spawn_when_readable(); });
}

void backlog::drain() const {
  post([](state& own) { own.source().stop(); });
}

void backlog::end_when_empty(bool retired) const {
  post([retired](state& own) { own.end_when_empty(retired); });
}

void backlog::stop() {
  // The source must be destroyed on its shard, so the task takes this reference along.
  auto& home = state_->loop();
  home.post([last = std::move(state_)] { last->stop_actor(); });
}

}  // namespace eddy::actors
