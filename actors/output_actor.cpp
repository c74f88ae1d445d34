#include "actors/output_actor.hpp"

#include "actors/correlator.hpp"
#include "actors/dead_letters.hpp"
#include "actors/runtime/shard.hpp"
#include "actors/unopened.hpp"
#include "core/plugin/buffer_stage.hpp"
#include "core/runtime/hosted_output.hpp"

namespace eddy::actors {
namespace {

class output_actor final : public shard_actor, plugin::child_outputs {
 public:
  output_actor(caf::actor_config& config, shard* home, placement where, plugin::output_plan plan,
               std::vector<caf::actor> children, caf::actor dead_letters)
      : shard_actor{config, home},
        where_{std::move(where)},
        plan_{std::move(plan)},
        children_{std::move(children)},
        dead_letters_{std::move(dead_letters)} {}

  caf::behavior make_behavior() override {
    plugin::child_outputs& children = *this;
    plugin::hosted_output::dead_letter_sink sink;
    if (dead_letters_) {
      sink = [this](const delivery& job, const error& cause, const plugin::host& here,
                    const plugin::branch_list& branches) {
        return set_aside(correlator_, dead_letters_, job, cause, here, branches);
      };
    }
    const bool opened = where_.open(
        plan_.id, [&] { output_.emplace(plan_, loop(), *where_.pipeline, children, sink); });
    if (!opened) return unopened(*this);
    return {[this](deliver& request) {
              answer_when_written(std::move(request.id), output_->write(std::move(request.job)));
              return handled{};
            },
            [this](delivered& reply) { return correlator_.complete(reply); },
            [this](actors::flush signal) { pass_on(signal); },
            [this](drain) {
              if (auto* holder = as_buffer_stage()) holder->drain();
            },
            [this](stop) { quit(); }};
  }

  void on_exit() override {
    output_.reset();
    children_.clear();
    dead_letters_ = nullptr;
  }

 private:
  plugin::buffer_stage* as_buffer_stage() {
    return output_ ? dynamic_cast<plugin::buffer_stage*>(&output_->plugin()) : nullptr;
  }

  void pass_on(actors::flush signal) {
    if (auto* holder = as_buffer_stage()) holder->flush(signal.last);
    if (plan_.prototype->traits().stores) return;
    for (const auto& child : children_) tell(child, signal);
  }

  static detached answer_when_written(correlation_id id, future<outcome> writing) {
    auto ended = co_await writing;
    send_outcome(id, std::move(ended));
  }

  future<outcome> send(std::size_t child, delivery job) override {
    job.processed = false;
    job.sent_by = &plan_.id;
    return correlator_.send(children_.at(child), std::move(job)).ended;
  }

  placement where_;
  plugin::output_plan plan_;
  std::vector<caf::actor> children_;
  caf::actor dead_letters_;
  correlator correlator_{*this};
  std::optional<plugin::hosted_output> output_;
};

}  // namespace

caf::actor spawn_output(placement where, plugin::output_plan plan, std::vector<caf::actor> children,
                        caf::actor dead_letters) {
  auto* home = where.home;
  return home->spawn<output_actor>(std::move(where), std::move(plan), std::move(children),
                                   std::move(dead_letters));
}

}  // namespace eddy::actors
