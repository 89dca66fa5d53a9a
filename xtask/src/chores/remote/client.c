// Closes a race in PoCL 6's remote driver, which crashes programs in any language.
//
// One thread of the driver sends a request, and then notes the time in it. The request is on the
// stack of a caller, which returns once another thread has read the reply. If that happens first,
// the note overwrites whatever is there by then. With this library in LD_PRELOAD, the reader's
// `poll` does not return until the sender has moved on, which shows when it next locks a mutex.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

// The C library's own function of this name.
#define ORIGINAL(name) \
    ({ \
        static _Atomic(__typeof__(&name)) found; \
        found ? found : (found = dlsym(RTLD_NEXT, #name)); \
    })

enum { MOST_FDS = 1 << 16 };

// By socket: whether a thread of the driver has written to it, and locked no mutex since.
static atomic_bool is_sending[MOST_FDS];
static _Thread_local atomic_bool *own_flag;

// The driver gives its socket for requests this priority.
static _Bool is_for_requests(int fd) {
    int priority = 0;
    socklen_t size = sizeof priority;
    return getsockopt(fd, SOL_SOCKET, SO_PRIORITY, &priority, &size) == 0 && priority == 6;
}

static void begin_sending(int fd) {
    if (!own_flag && fd < MOST_FDS && is_for_requests(fd)) {
        own_flag = &is_sending[fd];
        *own_flag = 1;
    }
}

ssize_t write(int fd, const void *data, size_t size) {
    begin_sending(fd);
    return ORIGINAL(write)(fd, data, size);
}

ssize_t writev(int fd, const struct iovec *parts, int count) {
    begin_sending(fd);
    return ORIGINAL(writev)(fd, parts, count);
}

int pthread_mutex_lock(pthread_mutex_t *mutex) {
    if (own_flag) {
        *own_flag = 0;
        own_flag = NULL;
    }
    return ORIGINAL(pthread_mutex_lock)(mutex);
}

int poll(struct pollfd *fds, nfds_t count, int timeout) {
    int ready = ORIGINAL(poll)(fds, count, timeout);
    while (count == 1 && ready == 1 && fds->fd < MOST_FDS && is_sending[fds->fd])
        sched_yield();
    return ready;
}
