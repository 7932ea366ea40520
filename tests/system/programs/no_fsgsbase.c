// Preloaded, it hides FSGSBASE from AT_HWCAP2.
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type) {
    typeof(getauxval) *next = dlsym(RTLD_NEXT, "getauxval");
    return type == AT_HWCAP2 ? 0 : next(type);
}
