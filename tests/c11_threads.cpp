// librdkafka uses C11 threads, which ThreadSanitizer does not see, and it crashes on them.
// Linked into a program, these stand in for glibc's, on the POSIX functions that it does see.

#include <cerrno>
#include <cstdint>
#include <memory>

#include <pthread.h>
#include <threads.h>

namespace {

// glibc gives each C11 type the layout of its POSIX twin.
pthread_mutex_t* posix(mtx_t* mutex) { return reinterpret_cast<pthread_mutex_t*>(mutex); }
pthread_cond_t* posix(cnd_t* condition) { return reinterpret_cast<pthread_cond_t*>(condition); }

int status(int code) {
  if (code == ETIMEDOUT) return thrd_timedout;
  return code == 0 ? thrd_success : thrd_error;
}

struct thread_start {
  thrd_start_t function;
  void* argument;
};

void* run_thread(void* start) {
  const auto own = *std::unique_ptr<thread_start>{static_cast<thread_start*>(start)};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a thread's result travels as a pointer.
  return reinterpret_cast<void*>(std::intptr_t{own.function(own.argument)});
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved.
extern "C" {

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument) {
  return status(pthread_create(thread, nullptr, run_thread, new thread_start{function, argument}));
}

int thrd_join(thrd_t thread, int* result) {
  void* returned = nullptr;
  const int code = pthread_join(thread, &returned);
  if (result != nullptr) *result = static_cast<int>(reinterpret_cast<std::intptr_t>(returned));
  return status(code);
}

void call_once(once_flag* flag, void (*function)()) {
  pthread_once(reinterpret_cast<pthread_once_t*>(flag), function);
}

int mtx_init(mtx_t* mutex, int type) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  if ((type & mtx_recursive) != 0) pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_RECURSIVE);
  return status(pthread_mutex_init(posix(mutex), &attributes));
}

int mtx_lock(mtx_t* mutex) { return status(pthread_mutex_lock(posix(mutex))); }
int mtx_unlock(mtx_t* mutex) { return status(pthread_mutex_unlock(posix(mutex))); }
void mtx_destroy(mtx_t* mutex) { pthread_mutex_destroy(posix(mutex)); }

int cnd_init(cnd_t* condition) { return status(pthread_cond_init(posix(condition), nullptr)); }
int cnd_signal(cnd_t* condition) { return status(pthread_cond_signal(posix(condition))); }
int cnd_broadcast(cnd_t* condition) { return status(pthread_cond_broadcast(posix(condition))); }
void cnd_destroy(cnd_t* condition) { pthread_cond_destroy(posix(condition)); }

int cnd_wait(cnd_t* condition, mtx_t* mutex) {
  return status(pthread_cond_wait(posix(condition), posix(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* until) {
  return status(pthread_cond_timedwait(posix(condition), posix(mutex), until));
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
