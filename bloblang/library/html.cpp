#include "formats/html.hpp"

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"

namespace eddy::bloblang {
namespace {

fallible<prepared_ptr> prepare_element_names(const value& list) {
  auto names = std::make_shared<std::vector<std::string>>();
  for (const auto& name : list.items()) {
    if (!name.is_text()) return refusal("expected an array of strings");
    names->emplace_back(name.text());
  }
  return names;
}

outcome strip_html(call& c) {
  spend_on_format(c);
  if (!c.given(0)) return c.like_target(html::strip(c.text()));
  return c.like_target(html::strip(c.text(), c.prepared<std::vector<std::string>>(0)));
}

outcome unescape_html(call& c) {
  spend_on_format(c);
  return html::unescape(c.text());
}

}  // namespace

void add_html(library& to) {
  to.topic("Strings");
  to.method("strip_html", type::text,
            "Without tags, comments, scripts and styles. The text stays escaped. Harmless elements "
            "named in `preserve` are kept, without their attributes.")
      .takes({.name = "preserve",
              .accepts = type::array,
              .optional = true,
              .prepare = prepare_element_names})
      .runs(strip_html);
  to.method("unescape_html", type::text, "With character references such as `&eacute;` replaced.")
      .runs(unescape_html);
}

}  // namespace eddy::bloblang
