#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/observe/recording.hpp"
#include "core/redaction/known_secrets.hpp"
#include "plugins/lib/tap/capture.hpp"

namespace eddy::app {

/// A body of up to this size is compared field by field.
inline constexpr std::size_t max_compared_body = std::size_t{64} << 10U;

/// Returns a snapshot as a `tap` would have captured the body.
tap::capture capture_from(const observe::body_snapshot& body);

/// Returns how much of a snapshot may be shown. The end of one that was cut is held back, because a
/// credential that spans the cut cannot be recognised.
std::size_t showable_bytes(const observe::body_snapshot& body);

/// A body with the credentials masked that have a name. Pass its parts through `scrub`.
struct masked_body {
  /// `body` and the keys that describe it, as in an archive record.
  value fields;
  /// Set if the body is whole, and is JSON.
  std::optional<value> document;
};

/// Masks the credentials in one recording.
///
/// A stage may copy a credential to a harmless name. So besides masking by name, as an archive
/// does, this collects the values of all credentials, and masks them wherever they appear.
///
/// A processor may be given more than the recording has. It could then copy a credential that was
/// never collected, so no value is shown from then on.
class recording_masker {
 public:
  explicit recording_masker(const observe::recording& source);

  /// Requires `body.kept`.
  const masked_body& body(const observe::body_snapshot& body);

  /// Whether the values that exist when `ended` ends must not be shown.
  bool conceals(const observe::step& ended) const {
    return ended.start + ended.took >= unknown_since_;
  }
  /// Whether that is true even of what the input read.
  bool conceals_input() const { return unknown_since_ == instant::min(); }
  bool conceals_any() const { return unknown_since_ != never; }

  value metadata(const meta_entry& entry) const;
  std::string reason(const error& cause) const;

  /// These mask the collected values, and the config's secrets.
  std::string scrub_text(std::string_view text) const;
  value scrub(const value& content) const;

 private:
  void collect(const observe::batch_snapshot& messages);
  bool knows_all_given_to(const observe::step& processor);
  void hide_whole(const observe::body_snapshot& body);
  void collect_hidden(const observe::body_snapshot& body, const masked_body& masked);
  void collect_leaves(const value& content);

  const observe::pipeline_info& pipeline_;
  limits bounds_;
  redaction::known_secrets secrets_;
  /// By the kept bytes and the whole size, since two bodies may start alike.
  std::map<std::pair<const payload*, std::size_t>, masked_body> bodies_;
  /// Whether a body could not be read, so that its credentials are unknown.
  bool has_unread_body_ = false;
  /// When a processor was first given something that the recording lacks.
  instant unknown_since_ = never;
};

}  // namespace eddy::app
