// The program may take any descriptor number with dup2, even one that /proc shows as open and that
// it did not open itself, and blocked threads keep working.
#include "harness.h"

enum { MAX_FDS = 256 };

static int list_open_fds_above(int highest_own_fd, int *fds) {
    DIR *directory = opendir("/proc/self/fd");
    int count = 0;
    CHECK(directory);
    for (struct dirent *entry; count < MAX_FDS && (entry = readdir(directory));)
        if (entry->d_name[0] != '.' && parse_number(entry->d_name) > highest_own_fd)
            fds[count++] = parse_number(entry->d_name);
    closedir(directory);
    return count;
}

int main(void) {
    int pipe_fds[2], numbers[MAX_FDS + 1];
    closefrom(3);
    set_soft_limit(RLIMIT_NOFILE, 1024);
    thread_group group = start_idle_threads(MANY_THREADS);
    CHECK_EQ(pipe(pipe_fds), 0);
    for (int round = 0; round < 3; round++) {
        int count = list_open_fds_above(pipe_fds[1], numbers);
        numbers[count++] = 1023 - round;
        for (int k = 0; k < count; k++) {
            if (numbers[k] >= 1024)
                continue;
            CHECK_EQ(dup2(pipe_fds[1], numbers[k]), numbers[k]);
            sleep_ms(1);
            write_byte(numbers[k], 'x');
            CHECK_EQ(read_byte(pipe_fds[0]), 'x');
        }
    }
    stop_idle_threads(group);
    CHECK_EQ(poll(&(struct pollfd){pipe_fds[0], POLLIN}, 1, 0),
             0); // nothing else wrote to those numbers
}
