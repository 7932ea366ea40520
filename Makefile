# Builds into $(BUILD) and installs nothing. Each directory adds its own targets in a rules.mk.

BUILD ?= build
CFLAGS ?= -O2 -g
# scripts/test sets this to -Wall -Wextra -Werror. It applies to the product, not to the tests.
WARNINGS ?=

# Only a recipe that compiles expands these, so `make clean` and `sudo make install` check nothing.
C_STANDARD = $(CHECK_COMPILER)-std=gnu23
CXX_STANDARD = -std=gnu++23

# Expands to nothing, or stops make. The eval makes it run once.
CHECK_COMPILER = $(eval CHECK_COMPILER :=)$(if $(IS_COMPILER_SUPPORTED),,$(error \
	vtshim needs GCC 16 or later, which CC=$(CC) is not; see scripts/with-gcc --help))
IS_COMPILER_SUPPORTED = $(shell printf '#if __GNUC__ >= 16\nyes\n#endif' | \
	$(CC) -E -P - 2>/dev/null)

.DELETE_ON_ERROR:
.PHONY: all check-compiler clean
all:

include $(wildcard runtime/rules.mk preload/rules.mk) \
	$(sort $(wildcard preload/*/rules.mk tests/*/rules.mk scripts/*/rules.mk))

check-compiler:
	@:$(CHECK_COMPILER)

clean:
	rm -rf $(BUILD)
