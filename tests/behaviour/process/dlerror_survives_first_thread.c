// A dlerror string that is pending when the first thread starts can still be read, once.
#include "harness.h"

#include <dlfcn.h>

static void check_no_error(int) { CHECK(!dlerror()); }

int main() {
    CHECK(!dlopen("libundefined.so", RTLD_NOW));
    join_threads(start_threads(1, check_no_error));
    const char *message = dlerror();
    CHECK(message && strstr(message, "libundefined.so"));
    CHECK(!dlerror());
}
