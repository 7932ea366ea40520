# The unit tests: once on the very objects of the library, and once under ASan and UBSan.

SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
# Instrumentation makes gcc warn of what is not there.
$(eval $(call define_build_variant,sanitized,$(SANITIZERS) -w))

UNIT_SOURCES := $(wildcard tests/unit/*.c)
# string.S would take the place of libc's memcpy and memset.
UNITS := $(filter-out %/string.S,$(RUNTIME_SOURCES)) \
	$(patsubst %,preload/%.c,cgroup host patch/cancellation patch/decoder patch/sites patch/stubs patch/trapped seccomp_filter text_file)

# $(eval $(call unit_tests,PROGRAM,DIRECTORY,FLAGS))
define unit_tests
$(BUILD)/$(2)/tests/unit/%.o: tests/unit/%
	@mkdir -p $$(@D)
	$$(CC) $$(C_STANDARD) -D_GNU_SOURCE -I. -MMD -MP -O1 -g -Wall -ffixed-r15 $(3) -c -o $$@ $$<

$(BUILD)/unit/$(1): $(call objects_in,$(2),$(UNIT_SOURCES) $(UNITS))
	@mkdir -p $$(@D)
	$$(CC) $(3) $$(OPTIMIZE_AT_LINK) -o $$@ $$^ -lcriterion -lm -pthread
endef

$(eval $(call unit_tests,plain,objects,))
$(eval $(call unit_tests,sanitized,sanitized,$(SANITIZERS)))
