#include "net/http2/session.hpp"

#include <array>
#include <new>
#include <utility>

#include <boost/container/static_vector.hpp>

#include "core/base/recycled.hpp"
#include "net/http2/field_list.hpp"
#include "net/http2/session_callbacks.hpp"

namespace eddy::net::http2 {
namespace {

/// The streams' own windows bound the memory, so this one only has to be out of their way.
constexpr std::int32_t connection_window = 1 << 30;

constexpr std::size_t frame_size = std::size_t{16} << 10U;

using options_ptr = std::unique_ptr<nghttp2_option, decltype(&nghttp2_option_del)>;

options_ptr options_for(const limits& bounds, bool is_server) {
  nghttp2_option* made = nullptr;
  if (nghttp2_option_new(&made) != 0) throw std::bad_alloc{};
  nghttp2_option_set_no_auto_window_update(made, 1);
  // A server remembers its last closed streams, to tell a caller who uses one.
  nghttp2_option_set_no_closed_streams(made, is_server ? 0 : 1);
  nghttp2_option_set_max_send_header_block_length(made, SIZE_MAX);
  nghttp2_option_set_max_continuations(made, 8 + bounds.max_header_bytes / frame_size);
  nghttp2_option_set_stream_reset_rate_limit(made, bounds.max_stream_resets,
                                             bounds.max_stream_resets);
  return {made, nghttp2_option_del};
}

}  // namespace

/// The sessions that have something to flush in one round of the loop. They take each step
/// together, for the reason that `io_batch` gives.
class session::flush_batch {
 public:
  explicit flush_batch(scheduler& loop) : loop_{&loop} {}

  static void add(session& due) {
    // The posted task owns the batch, so none is left over from a loop that has ended.
    thread_local std::weak_ptr<flush_batch> latest;
    auto batch = latest.lock();
    if (!batch || batch->started_ || batch->loop_ != &due.loop()) {
      latest = batch = make_recycled<flush_batch>(due.loop());
      due.loop().post([batch] { batch->run(); });
    }
    batch->sessions_.push_back(due.weak_from_this());
  }

 private:
  void run() {
    started_ = true;
    // A session holds its frames until it writes, so a group must fit the CPU's cache.
    constexpr std::size_t group_size = 16;
    for (auto next = sessions_.begin(); next != sessions_.end();) {
      boost::container::static_vector<std::shared_ptr<session>, group_size> group;
      for (; next != sessions_.end() && group.size() < group_size; ++next) {
        if (auto alive = next->lock()) group.push_back(std::move(alive));
      }
      for (const auto& one : group) {
        one->flush_posted_ = false;
        one->gather();
      }
      for (const auto& one : group) one->write();
      for (const auto& one : group) one->after_write();
    }
  }

  scheduler* loop_;
  std::vector<std::weak_ptr<session>, recycling_allocator<std::weak_ptr<session>>> sessions_;
  bool started_ = false;
};

void session::releaser::operator()(nghttp2_session* library) const { nghttp2_session_del(library); }

session::session(std::shared_ptr<stream> socket, const limits& bounds, bool is_server)
    : socket_{std::move(socket)}, bounds_{bounds}, is_server_{is_server} {
  nghttp2_session* made = nullptr;
  const auto create = is_server ? nghttp2_session_server_new2 : nghttp2_session_client_new2;
  if (create(&made, callbacks::table(), this, options_for(bounds, is_server).get()) != 0) {
    throw std::bad_alloc{};
  }
  library_.reset(made);
}

session::~session() { socket_->on_unexpected_input = nullptr; }

void session::start() {
  const auto setting = [](std::int32_t id, std::size_t value) {
    return nghttp2_settings_entry{id, static_cast<std::uint32_t>(value)};
  };
  const std::array settings{
      is_server_ ? setting(NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, bounds_.max_streams)
                 : setting(NGHTTP2_SETTINGS_ENABLE_PUSH, 0),
      setting(NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window),
      setting(NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, bounds_.max_header_bytes)};
  nghttp2_submit_settings(library_.get(), NGHTTP2_FLAG_NONE, settings.data(), settings.size());
  nghttp2_session_set_local_window_size(library_.get(), NGHTTP2_FLAG_NONE, 0, connection_window);
  socket_->on_unexpected_input = [this] { receive(); };
  receive();
}

bool session::accepts_streams() const {
  return !ended_ && nghttp2_session_check_request_allowed(library_.get()) != 0;
}

std::size_t session::peers_stream_limit() const {
  return nghttp2_session_get_remote_settings(library_.get(),
                                             NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
}

void session::attach(std::shared_ptr<stream_base> opened, std::int32_t id) {
  opened->session_ = shared_from_this();
  opened->id_ = id;
  opened->index_ = streams_.size();
  opened->open_ = true;
  streams_.push_back(std::move(opened));
}

void session::detach(stream_base& closed, std::optional<error_code> code) {
  if (!ended_) nghttp2_session_set_stream_user_data(library_.get(), closed.id_, nullptr);
  if (reading_fields_ == &closed) reading_fields_ = nullptr;
  closed.open_ = false;
  closed.closed_with_ = code;
  if (closed.head_done_) closed.in_.cut();
  notify(closed);
  streams_.back()->index_ = closed.index_;
  streams_[closed.index_].swap(streams_.back());
  closed.self_ = std::move(streams_.back());
  streams_.pop_back();
}

void session::notify(stream_base& changed) {
  if (!std::exchange(changed.queued_, true)) changed_.push_back(&changed);
}

void session::send_request(stream_base& opened, const outgoing_head& head, bool has_body) {
  const auto fields = field_list(head, true);
  const auto id = nghttp2_submit_request(library_.get(), nullptr, fields.data(), fields.size(),
                                         has_body ? &callbacks::body_provider : nullptr, &opened);
  if (id < 0) throw std::bad_alloc{};
  attach(opened.shared_from_this(), id);
  flush_soon();
}

void session::send_response(stream_base& own, const outgoing_head& head, bool has_body) {
  const auto fields = field_list(head, false);
  if (nghttp2_submit_response(library_.get(), own.id_, fields.data(), fields.size(),
                              has_body ? &callbacks::body_provider : nullptr) != 0) {
    reset(own, error_code::internal);
  }
  flush_soon();
}

void session::send_informational(stream_base& own, const outgoing_head& head) {
  const auto fields = field_list(head, false);
  nghttp2_submit_headers(library_.get(), NGHTTP2_FLAG_NONE, own.id_, nullptr, fields.data(),
                         fields.size(), nullptr);
  flush_soon();
}

void session::resume(stream_base& own) {
  nghttp2_session_resume_data(library_.get(), own.id_);
  flush_soon();
}

void session::give_credit(stream_base& own, std::size_t bytes) {
  nghttp2_session_consume_stream(library_.get(), own.id_, bytes);
  if (nghttp2_session_want_write(library_.get()) != 0) flush_soon();
}

void session::reset(stream_base& own, error_code code) {
  // The stream ends here at once, since a peer that does not read could delay the frame for long.
  detach(own, code);
  nghttp2_submit_rst_stream(library_.get(), NGHTTP2_FLAG_NONE, own.id_,
                            static_cast<std::uint32_t>(code));
  flush_soon();
}

void session::announce_shutdown() {
  if (ended_) return;
  nghttp2_submit_shutdown_notice(library_.get());
  // A PING would pass the notice in nghttp2's queue.
  gather();
  if (!ended_) nghttp2_submit_ping(library_.get(), NGHTTP2_FLAG_NONE, nullptr);
  flush_soon();
}

void session::go_away() {
  if (ended_) return;
  nghttp2_submit_goaway(library_.get(), NGHTTP2_FLAG_NONE,
                        nghttp2_session_get_last_proc_stream_id(library_.get()), NGHTTP2_NO_ERROR,
                        nullptr, 0);
  flush_soon();
}

void session::terminate(error_code code, std::string why) {
  if (ended_ || !failure_.empty()) return;
  failure_ = std::move(why);
  nghttp2_session_terminate_session(library_.get(), static_cast<std::uint32_t>(code));
  flush_soon();
}

void session::count_overhead() {
  if (allowance_.spend(clock::now())) return;
  terminate(error_code::enhance_your_calm, "too many HTTP/2 frames that carry no message");
}

void session::end(std::string why) {
  if (std::exchange(ended_, true)) return;
  const auto self = shared_from_this();
  if (failure_.empty()) failure_ = std::move(why);
  socket_->on_unexpected_input = nullptr;
  while (!streams_.empty()) detach(*streams_.back(), std::nullopt);
  if (socket_->writing()) socket_->reset();
  dispatch();
  on_end();
}

void session::receive() {
  const auto self = shared_from_this();
  ++reads_;
  do {
    const auto input = socket_->unread();
    const auto used = nghttp2_session_mem_recv(
        library_.get(), reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
    socket_->consume(input.size());
    if (used < 0) return end(std::string{"HTTP/2: "} + nghttp2_strerror(static_cast<int>(used)));
    socket_->release_consumed();
  } while (socket_->read_buffered());

  // Replies to a peer that never reads would otherwise pile up.
  if (nghttp2_session_get_outbound_queue_size(library_.get()) > 1000 + 4 * streams_.size() &&
      socket_->writing()) {
    return end("the peer does not read what it asks for");
  }
  if (socket_->input_state() != io::ok) return end(socket_->failure());
  dispatch();
  if (ended_) return;
  const bool finished = nghttp2_session_want_read(library_.get()) == 0;
  if (finished || nghttp2_session_want_write(library_.get()) != 0) flush_soon();
}

void session::flush_soon() {
  if (!std::exchange(flush_posted_, true)) flush_batch::add(*this);
}

void session::gather() {
  while (!ended_ && !socket_->writing() && output_.size() < write_size) {
    const std::uint8_t* bytes = nullptr;
    const auto size = nghttp2_session_mem_send(library_.get(), &bytes);
    if (size < 0) end(std::string{"HTTP/2: "} + nghttp2_strerror(static_cast<int>(size)));
    if (size <= 0) break;
    output_.append(reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size));
  }
}

detached session::write() {
  if (output_.empty() || socket_->writing() || ended_) co_return;
  has_more_ = output_.size() >= write_size;
  auto writing = socket_->write(bounds_.stream_timeout, output_);
  const bool blocked = !writing.await_ready();
  const auto self = blocked ? shared_from_this() : nullptr;
  const auto status = co_await writing;
  if (status != io::ok) end(status == io::timed_out ? "the peer reads nothing" : "");
  output_.clear();
  if (blocked) after_write();
}

void session::after_write() {
  dispatch();
  if (ended_ || socket_->writing()) return;
  // One write a round, so that a fast peer does not starve the others.
  if (std::exchange(has_more_, false) || nghttp2_session_want_write(library_.get()) != 0)
    return flush_soon();
  if (output_.capacity() > frame_size && streams_.empty()) output_.shrink_to_fit();
  if (nghttp2_session_want_read(library_.get()) == 0) end("");
}

void session::dispatch() {
  if (std::exchange(dispatching_, true)) return;
  // A stream's coroutines may change other streams, which then join the list.
  // NOLINTNEXTLINE(modernize-loop-convert)
  for (std::size_t i = 0; i < changed_.size(); ++i) changed_[i]->dispatch();
  changed_.clear();
  dispatching_ = false;
  if (!ended_) on_round();
}

}  // namespace eddy::net::http2
