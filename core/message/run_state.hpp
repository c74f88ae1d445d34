#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "core/async/future.hpp"
#include "core/async/scheduler.hpp"
#include "core/base/file_descriptor.hpp"
#include "core/message/message.hpp"

namespace eddy {

/// A file that a component has written, and that the same exchange may be answered with.
struct artifact {
  /// The component's label, or else its path.
  std::string producer;
  /// The name that was asked for. The one on disk may differ.
  std::string name;
  std::string content_type;
  /// It stays open, so these bytes can be read whatever becomes of the name.
  std::shared_ptr<const file_descriptor> file;
  std::uint64_t size = 0;
};

/// What components note of one exchange, for those that come later. Safe from any thread.
///
/// It must hold no message or metadata, since these keep the exchange alive.
class run_state {
 public:
  /// Runs on the shard `loop`, before the input or the caller hears of the outcome.
  using follow_up = std::function<future<void>(bool delivered, scheduler& loop)>;
  using bodies = std::vector<std::shared_ptr<const payload>>;

  /// False if the outcome is known already. A mirror's copy is never settled, nor is a request
  /// whose caller left or ran out of time: follow-ups end with the exchange, without having run.
  bool on_settled(follow_up next);

  future<void> settle(bool delivered, scheduler& loop);

  /// Adds to what the processor with this label has passed on.
  void keep_output(const std::string& label, const batch& messages);
  std::map<std::string, bodies> outputs() const;

  /// With `supersedes`, the earlier artifacts of its producer are let go.
  void publish(artifact file, bool supersedes);
  /// The latest comes last.
  std::vector<artifact> artifacts() const;

  /// Keeps something until the exchange ends, which may be on any thread.
  void hold(std::shared_ptr<const void> thing);

  /// Notes that a response with the body `carried` stands for every batch of the exchange, and that
  /// the caller is to get `actual`. The two differ for a stream, which must not travel with a
  /// batch.
  void set_whole_answer(const std::shared_ptr<const payload>& carried,
                        std::shared_ptr<const payload> actual);
  /// Makes a response's `messages` what the caller is to get, and ready to be read on `loop`.
  void give_noted_bodies(batch& messages, scheduler& loop) const;

 private:
  /// Null for a body that was not noted.
  std::shared_ptr<const payload> whole_answer(const std::shared_ptr<const payload>& carried) const;

  mutable std::mutex mutex_;
  bool settled_ = false;
  std::vector<follow_up> follow_ups_;
  std::map<std::string, bodies> outputs_;
  std::vector<artifact> artifacts_;
  std::vector<std::shared_ptr<const void>> held_;
  std::map<std::shared_ptr<const payload>, std::shared_ptr<const payload>> whole_answers_;
};

}  // namespace eddy
