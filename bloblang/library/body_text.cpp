#include "bloblang/call.hpp"
#include "bloblang/library.hpp"
#include "bloblang/syntax.hpp"

namespace eddy::bloblang {

void add_body_text(library& to) {
  to.topic("Encoding");
  to.function(syntax::text_function, "What `content()` is where it is used as text.")
      .is(trait::reads_body, trait::unlisted, trait::reads_viewed)
      .runs([](call& c) -> outcome {
        const auto text = c.run().read_viewed().text_or_binary();
        if (!text) return text.error();
        return value::bytes(*text);
      });
  to.method(syntax::text_function, type::any, "The same for a variable, if it holds `content()`.")
      .is(trait::reads_body, trait::unlisted, trait::reads_viewed)
      .runs([](call& c) -> outcome {
        if (!c.target().is_bytes()) return c.take_target();
        const auto& input = c.run().read_viewed();
        if (input.content() != c.text()) return c.take_target();
        const auto text = input.text_or_binary();
        if (!text) return text.error();
        return text->data() == input.content()->data() ? c.take_target() : value::bytes(*text);
      });
}

}  // namespace eddy::bloblang
