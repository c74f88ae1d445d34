#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/async/future.hpp"
#include "core/message/delivery.hpp"
#include "core/plugin/body_use.hpp"
#include "core/plugin/component.hpp"
#include "core/plugin/host.hpp"
#include "core/plugin/plan.hpp"

namespace eddy::plugin {

struct processor_list;

struct processor_traits {
  /// Whether it may turn one message into several, or one batch into several.
  bool splits = false;
  /// Whether it publishes a file that a response can return.
  bool publishes = false;
  /// Whether it may wait for something outside, so that messages are better processed side by side.
  bool waits = false;
  /// Whether a message can leave from inside it, and go on later with `resume`.
  bool resumes = false;
};

/// One of the lists of processors inside another.
struct nesting {
  const processor_list* steps;
  /// Whether a message goes on from this list into the next one.
  bool falls_through = false;
};

class processor : public component {
 public:
  using kind = processor;
  static constexpr std::string_view kind_name = "processor";
  static constexpr std::string_view resources_key = "processor_resources";

  virtual body_use needs() const { return body_use::parts; }

  virtual processor_traits traits() const { return {}; }

  virtual std::vector<nesting> nested() const { return {}; }

  /// Whether it may set the caller's response.
  virtual bool responds() const;

  /// Called on the shard that this copy will run on. It is destroyed there too.
  virtual void open(const host& /*here*/) {}

  /// Changes `job` in place, and may wait while others are processed. It gets one batch, and may
  /// leave several: see `delivery::add_batch`.
  ///
  /// A message that cannot be processed is flagged and travels on. An error in the result is for
  /// when the delivery itself cannot go on.
  virtual future<result<void>> process(delivery& job, const host& here) = 0;

  /// Goes on after `job.resume_after`, which is nested in this one.
  virtual future<result<void>> resume(delivery& job, const host& here);
};

/// Whether `inner` is `outer`, or is nested in it.
bool contains(const processor& outer, const processor* inner);

/// Marks `failed` so that outputs refuse it until it is caught, and logs why.
void set_error(message& failed, error cause, const host& here);

/// One running copy of a processor. It readies bodies for it, and contains its exceptions.
class hosted_processor {
 public:
  hosted_processor(const processor_plan& plan, scheduler& loop, const pipeline_context& pipeline);

  /// Takes any number of batches.
  future<result<void>> process(delivery& job);

  bool contains(const processor* inner) const { return plugin::contains(*prototype_, inner); }

 private:
  future<result<void>> process_batch(delivery& job);
  future<result<void>> process_batches(delivery& job);
  future<result<void>> resume(delivery& job);

  host host_;
  const processor* prototype_;
  std::unique_ptr<processor> plugin_;
  body_use needs_;
  bool keeps_output_;
  metrics::meter received_;
  metrics::meter sent_;
  metrics::meter errors_;
  metrics::meter latency_;
};

/// Processors nested in another one, which run in turn inside its actor.
struct processor_list {
  std::vector<processor_plan> plans;
  std::vector<std::shared_ptr<hosted_processor>> running;

  void open(const host& parent);
  /// It may leave several batches: see `delivery::flatten`.
  future<result<void>> process(delivery& job) const;
};

bool any_responds(std::span<const processor_plan> plans);

}  // namespace eddy::plugin

namespace eddy::config {

template <>
struct codec<plugin::processor_list> {
  static value_type type();
  static bool read(const node& source, plugin::processor_list& out, context& ctx);
};

}  // namespace eddy::config
