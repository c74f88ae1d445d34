#pragma once

#include <span>

#include "bloblang/interpolation.hpp"
#include "core/config/spec.hpp"

namespace eddy::http {

/// One part of a multipart form, as an item of the `multipart` field describes it.
struct explicit_part {
  bloblang::interpolation content_type;
  bloblang::interpolation content_disposition;
  bloblang::interpolation body;

  static void describe(config::spec<explicit_part>& spec);

  bool reads_body() const {
    return content_type.reads_body() || content_disposition.reads_body() || body.reads_body();
  }
};

/// Builds the multipart body that `parts` describe for `messages[index]`.
result<std::shared_ptr<const payload>> build_form(std::span<const explicit_part> parts,
                                                  const batch& messages, std::size_t index);

}  // namespace eddy::http
