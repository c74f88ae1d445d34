#pragma once

#include "core/http/http_response.hpp"
#include "core/message/delivery.hpp"

namespace eddy::plugin {

/// How an input turns the pipeline's response into an HTTP status, headers and body.
class renderer {
 public:
  /// Whether `render` reads the response's body, which must then be in memory.
  virtual bool render_reads_body() const = 0;

  virtual result<http_response> render(response answer) const = 0;

 protected:
  ~renderer() = default;
};

}  // namespace eddy::plugin
