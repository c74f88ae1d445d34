#include "formats/compression.hpp"

#include "bloblang/call.hpp"
#include "bloblang/format_failure.hpp"
#include "bloblang/library.hpp"
#include "core/encoding/content_coding.hpp"

namespace eddy::bloblang {
namespace {

fallible<prepared_ptr> prepare_compression(const value& name) {
  return choose(formats::compressions, name).map([](const auto& chosen) -> prepared_ptr {
    return std::make_shared<formats::compression>(chosen.algorithm);
  });
}

fallible<void> check_compression_level(const call& c) {
  const auto checked = formats::check_level(c.prepared<formats::compression>(0), c.integer(1));
  return checked ? fallible<void>{} : refusal(checked.error().summary);
}

outcome compress(call& c) {
  spend_on_format(c);
  return value::bytes(formats::compress(c.prepared<formats::compression>(0),
                                        static_cast<int>(c.integer(1)), c.text()));
}

outcome decompress(call& c) {
  const auto algorithm = c.prepared<formats::compression>(0);
  // `content()` has already undone the Content-Encoding. A Bento config calls this to do that.
  if (c.target_is_body() &&
      content_coding::includes(c.run().viewed().body()->content_encoding, algorithm)) {
    return c.target();
  }
  std::string out;
  const auto reserve = [&](std::size_t size) {
    c.run().check_size(size);
    return result<void>{};
  };
  const auto append = [&](std::string_view piece) {
    c.run().spend(piece.size() / 32);
    c.run().check_size(out.size() + piece.size());
    out += piece;
    return result<void>{};
  };
  const auto done = eddy::decompress(algorithm, c.text(), {reserve, append});
  return done ? outcome{value::bytes(out)} : format_failure(c, done.error());
}

}  // namespace

void add_compression(library& to) {
  const parameter algorithm{
      .name = "algorithm", .accepts = type::text, .prepare = prepare_compression};
  to.topic("Compression");
  to.method("compress", type::text,
            "Compressed with `gzip`, `pgzip`, `zlib`, `flate`, `snappy`, `lz4`, `zstd` or `bzip2`. "
            "Level -1 is the algorithm's default.")
      .takes(algorithm)
      .takes({"level", type::integer, -1})
      .checks(check_compression_level)
      .runs(compress);
  to.method("decompress", type::text, "The reverse of `compress`, up to `limits.max_value_bytes`.")
      .takes(algorithm)
      .runs(decompress);
}

}  // namespace eddy::bloblang
