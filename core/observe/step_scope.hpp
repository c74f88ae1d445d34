#pragma once

#include <memory>

#include "core/message/delivery.hpp"
#include "core/plugin/host.hpp"

namespace eddy::plugin {
class source;
}  // namespace eddy::plugin

namespace eddy::observe {

/// Records a component's work on one delivery. While nobody observes the delivery, it costs a check
/// for a null pointer at each end.
///
/// A batch may hold the messages of several exchanges. Each of those that is observed gets a step
/// in its own recording, with its own messages and failure.
class step_scope {
 public:
  step_scope() = default;

  /// Offers the exchanges of a source's read to the subscribers, and begins their recordings.
  static step_scope of_source(const delivery& job, const plugin::host& here,
                              const plugin::source& instance);

  /// `parent` is the component that the processor is nested in, or null.
  static step_scope of_processor(const delivery& job, const plugin::host& here,
                                 const plugin::identity* parent) {
    if (!job.origin->observed()) return {};
    return {job, here, parent != nullptr ? parent : job.sent_by, false};
  }

  static step_scope of_output(const delivery& job, const plugin::host& here) {
    if (!job.origin->observed()) return {};
    return {job, here, job.sent_by, true};
  }

  /// Ends a processor's step. `job` is what it has made.
  void end(const delivery& job, const result<void>& processed, const plugin::component& instance) {
    if (parts_) finish(job, processed ? nullptr : &processed.error(), instance);
  }

  /// Ends the step of an output or a source.
  void end(const outcome& ended, const plugin::component& instance) {
    if (parts_) finish(ended, instance);
  }

 private:
  struct parts;
  struct deleter {
    void operator()(parts* unused) const;
  };

  step_scope(const delivery& job, const plugin::host& here, const plugin::identity* parent,
             bool is_output);
  void finish(const delivery& job, const error* failure, const plugin::component& instance);
  void finish(const outcome& ended, const plugin::component& instance);

  std::unique_ptr<parts, deleter> parts_;
};

}  // namespace eddy::observe
