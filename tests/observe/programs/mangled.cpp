// A pin in a function whose symbol needs demangling.
#include "sampling.h"

namespace store {
template <typename Key> struct Journal {
    [[gnu::noinline]] static void *compact(void *fd) {
        CHECK(!flock(*static_cast<int *>(fd), LOCK_EX));
        return nullptr;
    }
};
} // namespace store

int main() { pin_on_file(store::Journal<int>::compact, "journal", PIN_MS); }
