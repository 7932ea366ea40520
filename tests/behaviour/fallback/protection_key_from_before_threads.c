// Each thread has its own rights to a protection key that was made before the first thread.
//
// prints: using kernel threads: the program uses protection keys
#include "harness.h"

static int key;

static void check_own_rights(int i) {
    CHECK_EQ(pkey_get(key), PKEY_DISABLE_WRITE);
    int rights = i % 2 ? PKEY_DISABLE_ACCESS : 0;
    CHECK_EQ(pkey_set(key, rights), 0);
    for (int round = 0; round < 10; round++) {
        sleep_ms(1);
        CHECK_EQ(pkey_get(key), rights);
    }
}

int main(void) {
    key = pkey_alloc(0, PKEY_DISABLE_WRITE);
    if (key < 0)
        SKIP("this machine has no protection keys");
    join_threads(start_threads(get_oversubscribed_count(), check_own_rights));
    CHECK_EQ(pkey_get(key), PKEY_DISABLE_WRITE);
}
