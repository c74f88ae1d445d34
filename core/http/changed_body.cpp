#include "core/http/changed_body.hpp"

#include "core/encoding/charset.hpp"

namespace eddy {

void describe_changed_body(const payload& body, header_block& headers) {
  const auto declared = headers.find("Content-Type").value_or("");
  // A JSON type such as application/problem+json is still right after a mapping edits the body.
  const bool still_json =
      body.content_type == "application/json" && declared.find("json") != std::string_view::npos;
  const auto type = body.content_type.empty() || still_json ? relabel_charset(declared, body.bytes)
                                                            : body.content_type;
  if (type != declared) headers.set("Content-Type", type);
  if (!body.content_encoding.empty()) headers.add("Content-Encoding", body.content_encoding);
}

}  // namespace eddy
