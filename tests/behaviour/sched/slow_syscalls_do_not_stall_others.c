// With 50 threads blocked in each of flock, fcntl locks, waitpid, FIFO open and semop in turn,
// other threads still make progress, and can release them.
#include "harness.h"
#include <sys/file.h>
#include <sys/sem.h>

enum { THREAD_COUNT = 50 };
enum { FLOCK, FCNTL, WAITPID, FIFO, SEMOP, KIND_COUNT };
static struct flock whole_file = {.l_type = F_WRLCK};
static int kind, holder_fd, release_pipe[2], semid, returned_count;
static pid_t children[THREAD_COUNT];

static void block_in_kernel(int i) {
    int fd = open("lock", O_RDWR);
    announce_blocking();
    if (kind == FLOCK)
        CHECK_EQ(flock(fd, LOCK_EX), 0);
    if (kind == FCNTL)
        CHECK_EQ(fcntl(fd, F_OFD_SETLKW, &whole_file), 0);
    if (kind == WAITPID)
        CHECK_EQ(reap_child(children[i]), i);
    if (kind == FIFO)
        CHECK(open("fifo", O_RDONLY) >= 0);
    if (kind == SEMOP)
        CHECK_EQ(semop(semid, &(struct sembuf){0, -1, 0}, 1), 0);
    ADD(returned_count, 1);
    close(fd);
}

static void release_callers(int unused) {
    for (int round = 0; round < 10; round++)
        sleep_ms(1);
    CHECK_EQ(LOAD(returned_count), kind * THREAD_COUNT);
    if (kind == FLOCK)
        flock(holder_fd, LOCK_UN);
    if (kind == FCNTL)
        close(holder_fd);
    if (kind == WAITPID)
        close(release_pipe[1]);
    if (kind == FIFO)
        CHECK(open("fifo", O_WRONLY) >= 0);
    if (kind == SEMOP)
        CHECK_EQ(semop(semid, &(struct sembuf){0, THREAD_COUNT, 0}, 1), 0);
}

// A SysV semaphore outlives its process, so a child removes it however this one ends.
static void remove_semaphore_at_end(void) {
    int alive[2];
    char byte;
    CHECK_EQ(pipe(alive), 0);
    if (fork_checked())
        return;
    setsid();
    close(alive[1]);
    (void)!read(alive[0], &byte, 1);
    _exit(semctl(semid, 0, IPC_RMID));
}

int main(void) {
    semid = semget(IPC_PRIVATE, 1, 0600);
    if (semid < 0)
        SKIP("no SysV semaphores");
    remove_semaphore_at_end();
    CHECK_EQ(pipe(release_pipe), 0);
    for (int i = 0; i < THREAD_COUNT; i++) {
        children[i] = fork_checked();
        if (!children[i]) {
            char byte;
            close(release_pipe[1]);
            _exit(read(release_pipe[0], &byte, 1) + i);
        }
    }
    holder_fd = open("lock", O_RDWR | O_CREAT, 0600);
    CHECK(!flock(holder_fd, LOCK_EX) && !fcntl(holder_fd, F_OFD_SETLK, &whole_file) &&
          !mkfifo("fifo", 0600));
    for (kind = 0; kind < KIND_COUNT; kind++) {
        thread_group group = start_threads(THREAD_COUNT, block_in_kernel);
        wait_until_blocked(THREAD_COUNT);
        run_in_thread(release_callers);
        join_threads(group);
    }
    unlink("lock");
    unlink("fifo");
}
