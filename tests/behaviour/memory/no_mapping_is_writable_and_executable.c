// In a threaded process no mapping, stacks included, is both writable and executable.
#include "harness.h"

int main(void) {
    thread_group group = start_idle_threads(MANY_THREADS);
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[4096], permissions[8];
    CHECK(maps);
    while (fgets(line, sizeof line, maps))
        CHECK(sscanf(line, "%*s %7s", permissions) == 1 && !strstr(permissions, "wx"), "%.200s",
              line);
    fclose(maps);
    stop_idle_threads(group);
}
