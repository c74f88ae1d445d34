#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/async/scheduler.hpp"
#include "core/message/message.hpp"

namespace eddy {

/// Response bodies that answer a whole exchange, although the request was split into batches.
///
/// Each batch sets a response, and those are normally joined as a multipart body. A body that is
/// recorded here replaces them all. A stream must not travel with a batch, so the batch carries an
/// empty placeholder, and the stream is swapped in when the reply is built.
class deferred_bodies {
 public:
  /// Records that a response with the body `placeholder` means `actual`. They may be the same.
  void add(const std::shared_ptr<const payload>& placeholder,
           std::shared_ptr<const payload> actual);

  /// Swaps the recorded bodies into a response's `messages`, and binds any file stream to `loop`.
  void resolve(batch& messages, scheduler& loop) const;

 private:
  /// Returns null for a body that was not recorded.
  std::shared_ptr<const payload> find(const std::shared_ptr<const payload>& placeholder) const;

  mutable std::mutex mutex_;
  std::map<std::shared_ptr<const payload>, std::shared_ptr<const payload>> actual_;
};

}  // namespace eddy
