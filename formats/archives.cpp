#include "formats/archives.hpp"

#include <array>
#include <clocale>
#include <ctime>
#include <exception>

#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/encoding/big_endian.hpp"

namespace eddy::formats {
namespace {

/// libarchive converts names to and from the thread's locale, and eddy's own is "C".
class utf8_names {
 public:
  utf8_names() {
    static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    previous_ = uselocale(unicode);
  }
  utf8_names(const utf8_names&) = delete;
  utf8_names& operator=(const utf8_names&) = delete;
  ~utf8_names() { uselocale(previous_); }

 private:
  locale_t previous_;
};

using archive_ptr = std::unique_ptr<archive, decltype(&archive_free)>;

class archive_reader : public record_reader {
 public:
  archive_reader(std::string_view format, std::string_view name_key, record_limit limit)
      : format_{format}, name_key_{name_key}, limit_{limit} {}

  std::optional<record> next() final {
    const utf8_names scope;
    if (broken_) throw read_error{fault::invalid, "the archive was left in the middle of a file"};
    if (!std::exchange(opened_, true)) check(open(handle_.get()));
    for (archive_entry* entry = nullptr;;) {
      ++files_;
      const int status = archive_read_next_header(handle_.get(), &entry);
      if (status == ARCHIVE_EOF && !thrown_) return std::nullopt;
      check(status == ARCHIVE_WARN ? ARCHIVE_OK : status);
      if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) != nullptr) {
        continue;
      }
      const char* path = archive_entry_pathname(entry);
      return record{.bytes = content(), .keys = {{name_key_, path != nullptr ? path : ""}}};
    }
  }

  bool resumable() const final { return false; }

 protected:
  virtual int open(archive* handle) = 0;

  /// An exception from the source, kept here because it must not unwind through libarchive.
  std::exception_ptr thrown_;

 private:
  void check(la_ssize_t status) {
    broken_ = status < 0 || thrown_;
    if (thrown_) std::rethrow_exception(thrown_);
    if (!broken_) return;
    throw read_error{fault::invalid,
                     files_ == 0 ? fmt::format("this is not a {} archive", format_)
                                 : fmt::format("entry {} of the {} archive is damaged, cut short "
                                               "or encrypted",
                                               files_, format_)};
  }

  std::string content() {
    std::string bytes;
    std::array<char, 32768> piece;
    for (;;) {
      const auto count = archive_read_data(handle_.get(), piece.data(), piece.size());
      check(count);
      if (count == 0) return bytes;
      bytes.append(piece.data(), static_cast<std::size_t>(count));
      if (bytes.size() > limit_.bytes) {
        throw read_error{fault::too_large,
                         fmt::format("entry {} of the {} archive is larger than {} ({} bytes)",
                                     files_, format_, limit_.name, limit_.bytes)};
      }
    }
  }

  std::string_view format_;
  std::string_view name_key_;
  record_limit limit_;
  archive_ptr handle_{archive_read_new(), archive_free};
  bool opened_ = false;
  bool broken_ = false;
  std::size_t files_ = 0;
};

class tar_reader final : public archive_reader {
 public:
  tar_reader(byte_reader& source, std::string_view name_key, record_limit limit)
      : archive_reader{"tar", name_key, limit}, source_{source} {}

 private:
  int open(archive* handle) override {
    archive_read_support_format_tar(handle);
    archive_read_support_format_empty(handle);
    // Reading to the end handles concatenated archives, and verifies a compressed stream's
    // checksum.
    archive_read_set_format_option(handle, "tar", "read_concatenated_archives", "1");
    return archive_read_open(handle, this, nullptr, supply, nullptr);
  }

  static la_ssize_t supply(archive* /*handle*/, void* reader, const void** block) {
    auto& self = *static_cast<tar_reader*>(reader);
    try {
      self.source_.have(1);
      const auto data = self.source_.data();
      self.source_.consume(data.size());
      *block = data.data();
      return std::ssize(data);
    } catch (...) {
      self.thrown_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  }

  byte_reader& source_;
};

class zip_reader final : public archive_reader {
 public:
  zip_reader(std::string_view bytes, std::string_view name_key, record_limit limit)
      : archive_reader{"zip", name_key, limit}, bytes_{bytes} {}

 private:
  int open(archive* handle) override {
    // An archive without files is only its 22-byte trailer, which the seeking reader turns down.
    if (bytes_.starts_with("PK\x05\x06")) archive_read_support_format_zip_streamable(handle);
    archive_read_support_format_zip_seekable(handle);
    return archive_read_open_memory(handle, bytes_.data(), bytes_.size());
  }

  std::string_view bytes_;
};

class length_prefixed_reader final : public record_reader {
 public:
  explicit length_prefixed_reader(std::string_view bytes) : rest_{bytes} {}

  std::optional<record> next() override {
    if (!left_) left_ = number();
    if (*left_ == 0) {
      if (!rest_.empty()) throw mismatch();
      return std::nullopt;
    }
    --*left_;
    return record{std::string{take(number())}};
  }

 private:
  static read_error mismatch() {
    return {fault::invalid, "the lengths in the binary archive do not match its size"};
  }

  std::string_view take(std::size_t count) {
    if (count > rest_.size()) throw mismatch();
    return take_front(rest_, count);
  }

  std::uint32_t number() { return from_big_endian32(take(4)); }

  std::string_view rest_;
  std::optional<std::uint32_t> left_;
};

bool is_safe_path(std::string_view path) {
  if (path.ends_with('/') || path.find('\0') != std::string_view::npos || !is_utf8(path)) {
    return false;
  }
  auto steps = fmt::format("/{}/", path);
  std::ranges::replace(steps, '\\', '/');
  return steps.find("/../") == std::string::npos;
}

la_ssize_t append_to_string(archive* /*handle*/, void* out, const void* bytes, std::size_t count) {
  static_cast<std::string*>(out)->append(static_cast<const char*>(bytes), count);
  return static_cast<la_ssize_t>(count);
}

}  // namespace

record_reader_ptr read_tar(byte_reader& source, std::string_view name_key, record_limit limit) {
  return std::make_unique<tar_reader>(source, name_key, limit);
}

record_reader_ptr read_zip(std::string_view bytes, std::string_view name_key, record_limit limit) {
  return std::make_unique<zip_reader>(bytes, name_key, limit);
}

record_reader_ptr read_length_prefixed(std::string_view bytes) {
  return std::make_unique<length_prefixed_reader>(bytes);
}

std::string write_length_prefixed(std::span<const std::string_view> parts) {
  std::string out;
  const auto add_number = [&out](std::size_t number) {
    out += to_big_endian32(static_cast<std::uint32_t>(number));
  };
  add_number(parts.size());
  for (const auto part : parts) {
    add_number(part.size());
    out += part;
  }
  return out;
}

result<std::string> write_archive(container format, std::span<const std::string> paths,
                                  std::span<const std::string_view> parts) {
  const utf8_names scope;
  std::string out;
  const archive_ptr handle{archive_write_new(), archive_free};
  if (format == container::zip) {
    archive_write_set_format_zip(handle.get());
  } else {
    archive_write_set_format_pax_restricted(handle.get());
  }
  archive_write_set_bytes_per_block(handle.get(), 0);
  bool written =
      archive_write_open(handle.get(), &out, nullptr, append_to_string, nullptr) == ARCHIVE_OK;

  const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry{archive_entry_new(),
                                                                            archive_entry_free};
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  archive_entry_set_mtime(entry.get(), std::time(nullptr), 0);
  for (std::size_t i = 0; i < parts.size() && written; ++i) {
    const auto start = paths[i].find_first_not_of("/\\");
    if (start == std::string::npos || !is_safe_path(paths[i])) {
      return fail(fault::invalid,
                  fmt::format("the path of message {} names no file inside the archive", i));
    }
    archive_entry_copy_pathname(entry.get(), &paths[i][start]);
    archive_entry_set_size(entry.get(), std::ssize(parts[i]));
    written =
        archive_write_header(handle.get(), entry.get()) == ARCHIVE_OK &&
        archive_write_data(handle.get(), parts[i].data(), parts[i].size()) == std::ssize(parts[i]);
  }
  if (!written || archive_write_close(handle.get()) != ARCHIVE_OK) {
    return fail(fault::processing, "the archive cannot be written");
  }
  return out;
}

}  // namespace eddy::formats
