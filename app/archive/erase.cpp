#include "app/archive/erase.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "plugins/lib/archive/segment.hpp"
#include "store/durable_file.hpp"

namespace eddy::app {
namespace {

using archive::segment;

/// Returns the lines that stay.
std::string sift(std::string_view lines, const filter& chosen, const std::string& name,
                 erasure& done) {
  std::string kept;
  while (!lines.empty()) {
    const auto line = take_front(lines, lines.find('\n'));
    take_front(lines, 1);
    const auto one = archive::record::parse(line);
    const auto wanted = one ? chosen.matches(*one) : false;
    if (!one) done.unreadable.add(name + ": " + one.error().summary);
    if (!wanted) done.unchecked.add(concatenate({one->id(), ": ", wanted.error().reason()}));
    if (wanted.value_or(false)) {
      ++done.erased;
    } else {
      kept.append(line).push_back('\n');
    }
  }
  return kept;
}

void erase_in_segment(const std::filesystem::path& path, const filter& chosen, erasure& done) {
  auto file = segment::open(path, segment::access::change);
  if (!file || !file->sealed_times().value_or(chosen.times).overlaps(chosen.times)) return;
  if (!file->seal())
    return done.unreadable.add(path.native() + ": a later version of eddy wrote it");
  if (const auto cut = file->bytes_cut(); cut != 0) {
    done.unfinished.add(fmt::format("{}: the last {} bytes", path.native(), cut));
  }
  file->rewind();

  archive::block_decoder decoder;
  std::string rewritten;
  std::uint64_t copied = 0;
  while (const auto* block = file->peek()) {
    const auto start = file->offset();
    const auto times = block->times;
    std::string lines;
    file->read(decoder, lines);
    const auto kept = sift(lines, chosen, path, done);
    if (kept.size() == lines.size()) continue;
    rewritten += file->bytes_at(copied, start - copied);
    if (!kept.empty()) rewritten += archive::encode_block(kept, times);
    copied = file->offset();
  }
  for (auto count = file->take_damage(); count != 0; --count) {
    done.unreadable.add(path.native() + ": a block of records is damaged");
  }
  if (copied == 0) return;
  rewritten += file->bytes_at(copied, file->size() - copied);
  const std::string_view content = rewritten;
  const auto replaced = store::durable_file{path, true}.replace({&content, 1});
  if (!replaced) throw std::runtime_error{path.native() + ": " + replaced.error().summary};
}

}  // namespace

erasure erase_records(const std::vector<std::string>& folders, const filter& chosen) {
  for (const auto& folder : folders) {
    if (std::filesystem::is_directory(folder)) continue;
    throw std::runtime_error{"erase needs the folder of a file_archive, and " + folder +
                             " is none"};
  }
  erasure done;
  for (const auto& folder : folders) {
    const auto lock = archive::lock_folder(folder, true);
    const auto [segments, other_files] = archive::list_folder(folder);
    for (const auto& path : segments) erase_in_segment(path, chosen, done);
    for (const auto& name : other_files) done.unreadable.add(name + ": it is not a segment");
  }
  return done;
}

}  // namespace eddy::app
