// The input is a journal entry. It is also stored as the body of one, which gives valid entries.
#include <stdexcept>

#include "fuzz.hpp"
#include "plugins/lib/journal/entry.hpp"

namespace eddy::fuzz {
namespace {

std::optional<journal::decoded> decoded(std::string_view entry) {
  try {
    return journal::decode(entry, std::make_shared<exchange>());
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

void try_input(std::string_view input) {
  const batch sent{message{std::string{input}, metadata{std::make_shared<exchange>()}}};
  const auto stored = decoded(journal::encode(sent, {}, false));
  require(stored && stored->messages.size() == 1 && stored->messages[0].body()->bytes == input,
          "a body survives being stored");

  const auto read = decoded(input);
  if (!read) return;
  const auto again = decoded(journal::encode(read->messages, read->order, true));
  require(again && again->messages.size() == read->messages.size(),
          "an entry that was read can be stored again");
}

}  // namespace eddy::fuzz
