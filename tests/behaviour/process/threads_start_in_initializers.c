// A process's first thread may be started before any library's constructor has run, or by a
// constructor inside dlopen. It answers while its initializer waits for it, and keeps working
// with the threads that main starts.
//
// flags: -ldl
// may print: using kernel threads: libc cannot be patched
#include "harness.h"

static int sockets[2];
static pthread_t background;

static void *serve_requests(void *arg) {
    for (char byte; (byte = read_byte(sockets[1])); write_byte(sockets[1], byte + 1))
        sleep_ms(1);
    return sockets;
}

static void send_request(int i) {
    static pthread_mutex_t request_mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&request_mutex);
    write_byte(sockets[0], i + 1);
    CHECK_EQ(read_byte(sockets[0]), i + 2);
    pthread_mutex_unlock(&request_mutex);
}

static void start_server(void) {
    open_unix_pair(sockets);
    CHECK_EQ(pthread_create(&background, NULL, serve_requests, NULL), 0);
    send_request(0);
}

static void use_and_stop_server(void) {
    void *result;
    CHECK(sockets[0] != sockets[1], "the initializer never ran");
    join_threads(start_threads(16, send_request));
    write_byte(sockets[0], 0);
    CHECK(!pthread_join(background, &result) && result == sockets);
}

#ifdef BUILD_LIBRARY
__attribute__((constructor)) static void start_on_load(void) { start_server(); }
void library_main(void) { use_and_stop_server(); }
#else
#include <dlfcn.h>

static void start_before_libraries(int argc, char **argv, char **envp) {
    if (argc == 1)
        start_server();
}
__attribute__((used, section(".preinit_array"))) static void (*preinit_function)(
    int, char **, char **) = start_before_libraries;

int main(int argc, char **argv) {
    char path[4096];
    snprintf(path, sizeof path, "%s.so", argv[0]);
    if (argc == 1) {
        use_and_stop_server();
        CHECK_EQ(execl(argv[0], argv[0], "dlopen", NULL),
                 0); // a new process image, so that the library's thread is the first
    }
    void *library = dlopen(path, RTLD_NOW);
    CHECK(library, "%s", dlerror());
    void (*library_main)(void) = dlsym(library, "library_main");
    CHECK(library_main);
    library_main();
}
#endif
