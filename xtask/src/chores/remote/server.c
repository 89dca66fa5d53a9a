// `pocld` opens its third port on every address, whatever `-a` says. With this library in
// LD_PRELOAD, that port gets the address of the first two, or else the loopback address.

#include <netinet/in.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int fd, const struct sockaddr *address, socklen_t size) {
    static _Atomic in_addr_t latest;
    if (address->sa_family != AF_INET)
        return syscall(SYS_bind, fd, address, size);
    struct sockaddr_in narrowed = *(const struct sockaddr_in *)address;
    if (narrowed.sin_addr.s_addr == htonl(INADDR_ANY))
        narrowed.sin_addr.s_addr = latest ? latest : htonl(INADDR_LOOPBACK);
    latest = narrowed.sin_addr.s_addr;
    return syscall(SYS_bind, fd, &narrowed, sizeof narrowed);
}
