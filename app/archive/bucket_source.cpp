#include <cstdio>
#include <memory>

#include <fcntl.h>
#include <fmt/core.h>

#include "app/archive/source.hpp"
#include "app/archive/terminal.hpp"
#include "core/base/text.hpp"
#include "plugins/lib/archive/shipped_name.hpp"
#include "plugins/lib/s3/blocking_client.hpp"
#include "store/durable_file.hpp"

namespace eddy::app {
namespace {

/// Returns a file that has no name, so that nothing is left behind however the command ends.
file_descriptor temporary_file_with(std::string_view bytes) {
  const auto folder = std::filesystem::temp_directory_path();
  auto name = (folder / "eddy-segment-XXXXXX").native();
  file_descriptor file{::mkostemp(name.data(), O_CLOEXEC)};
  if (!file || ::unlink(name.c_str()) != 0 || !store::write_all(file.get(), {&bytes, 1})) {
    throw std::runtime_error{"cannot write to " + folder.native() + ": " + describe_errno()};
  }
  return file;
}

archive::segment download(const s3::blocking_client& bucket, const std::string& key,
                          const std::string& url) {
  const auto object = bucket.send({.method = "GET", .key = key});
  if (!object) throw std::runtime_error{"cannot read " + url + ": " + object.error().summary};
  return archive::segment{temporary_file_with(object->body)};
}

}  // namespace

std::vector<remote_segment> list_bucket(std::string_view url, const source_options& how) {
  if (how.follows) throw std::runtime_error{"--follow needs a folder or a topic, and not a bucket"};
  auto rest = url.substr(bucket_scheme.size());
  const s3::bucket_fields fields{
      .bucket = std::string{take_front(rest, rest.find('/'))},
      .force_path_style_urls = !s3::endpoint_from(config::process_environment).empty()};
  const auto prefix = archive::as_key_prefix(rest);
  const auto bucket = std::make_shared<const s3::blocking_client>(fields.locate());

  const bool seeks = how.wanted.first > 0;
  const auto objects =
      bucket->list(prefix, seeks ? archive::before_shipped_names(how.wanted.first) : "");
  if (!objects) {
    throw std::runtime_error{fmt::format("cannot list {}: {}", url, objects.error().summary)};
  }
  std::vector<remote_segment> wanted;
  std::vector<std::string_view> others;
  for (const auto& [key, size] : *objects) {
    const auto file_name = std::string_view{key}.substr(key.rfind('/') + 1);
    const auto times = archive::times_in_shipped_name(file_name);
    if (!times) others.push_back(key);
    if (!times || !times->overlaps(how.wanted)) continue;
    auto name = concatenate({bucket_scheme, fields.bucket, "/", key});
    wanted.push_back({name, *times, size,
                      [bucket, object = key, name] { return download(*bucket, object, name); }});
  }
  if (!seeks && others.size() == objects->size()) {
    throw std::runtime_error{fmt::format(
        "{} has no segments of a file_archive; name the bucket and prefix of its `s3`", url)};
  }
  if (!others.empty()) {
    fmt::print(stderr, "Objects that are not segments, and are left out: {}, such as {}\n",
               others.size(), one_line(others.front(), 100));
  }
  return wanted;
}

}  // namespace eddy::app
