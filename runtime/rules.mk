# The runtime is freestanding, and leaves vector registers alone so that a system call need not save
# them. It keeps the carrier in %r15, and link-time optimization mixes its code with the preload's.

PRODUCT_FLAGS = $(C_STANDARD) -D_GNU_SOURCE -I. -fPIC -fvisibility=hidden -fcf-protection=none \
	-ffixed-r15 -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -MMD -MP $(CFLAGS) $(WARNINGS)
RUNTIME_FLAGS = -ffreestanding -mgeneral-regs-only -fno-stack-protector

RUNTIME_SOURCES := $(wildcard runtime/*.c runtime/*/*.c runtime/asm/*.S)

# $(call objects_in,DIRECTORY,SOURCES)
objects_in = $(patsubst %,$(BUILD)/$(1)/%.o,$(2))

# $(eval $(call define_build_variant,DIRECTORY,FLAGS)): rules that compile the product into $(BUILD)/DIRECTORY.
define define_build_variant
$(BUILD)/$(1)/runtime/%.o: runtime/%
	@mkdir -p $$(@D)
	$$(CC) $$(PRODUCT_FLAGS) $$(RUNTIME_FLAGS) $(2) -c -o $$@ $$<

$(BUILD)/$(1)/preload/%.o: preload/%
	@mkdir -p $$(@D)
	$$(CC) $$(PRODUCT_FLAGS) $(2) -c -o $$@ $$<

-include $$(wildcard $(BUILD)/$(1)/*/*.d $(BUILD)/$(1)/*/*/*.d $(BUILD)/$(1)/*/*/*/*.d)
endef

# Inlining across files is worth a fifth of a switch. The objects stay usable without it.
OPTIMIZE_AT_LINK ?= -flto=auto -ffat-lto-objects
$(eval $(call define_build_variant,objects,$(OPTIMIZE_AT_LINK)))
