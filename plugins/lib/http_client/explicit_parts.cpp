#include "plugins/lib/http_client/explicit_parts.hpp"

#include "bloblang/config.hpp"
#include "core/http/multipart.hpp"

namespace eddy::http {

void explicit_part::describe(config::spec<explicit_part>& spec) {
  spec.field("content_type", &explicit_part::content_type,
             "The part's Content-Type. Leave it empty for a plain form field.");
  spec.field("content_disposition", &explicit_part::content_disposition,
             "The part's Content-Disposition, as in `form-data; name=\"report\"`.");
  spec.field("body", &explicit_part::body, "The part's content.");
}

result<std::shared_ptr<const payload>> build_form(std::span<const explicit_part> parts,
                                                  const batch& messages, std::size_t index) {
  const auto& policy = messages[index].meta.policy();
  batch form;
  for (const auto& part : parts) {
    auto type = part.content_type.evaluate(messages, index);
    if (!type) return fail(std::move(type.error()));
    const auto disposition = part.content_disposition.evaluate(messages, index);
    if (!disposition) return fail(disposition.error());
    auto content = part.body.evaluate(messages, index);
    if (!content) return fail(std::move(content.error()));

    const auto headers = std::make_shared<header_block>();
    if (!disposition->empty()) headers->add("Content-Disposition", *disposition);
    auto& made =
        form.emplace_back(make_payload(policy, std::move(*content), std::move(*type)), metadata{});
    made.is_part = true;
    made.part_headers = headers;
  }
  return multipart::join(form);
}

}  // namespace eddy::http
