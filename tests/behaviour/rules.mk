# The behaviour programs: tests/behaviour/SUBJECT/NAME.EXT becomes $(BUILD)/behaviour/NAME.

BEHAVIOUR_DIRECTORIES := $(wildcard tests/behaviour/*/)
vpath %.c $(BEHAVIOUR_DIRECTORIES)
vpath %.cpp $(BEHAVIOUR_DIRECTORIES)
vpath %.rs $(BEHAVIOUR_DIRECTORIES)

# The other whole-program suites use harness.h too.
HARNESS_HEADERS := tests/behaviour/harness.h $(wildcard tests/behaviour/support/*.h)
HARNESS_FLAGS = -O2 -g -Wall -pthread -D_GNU_SOURCE -Itests/behaviour
DECLARED_FLAGS = $(shell sed -n 's,^// flags: ,,p' $<)

define build_c_program
@mkdir -p $(@D)
$(CC) $(C_STANDARD) $(HARNESS_FLAGS) -o $@ $< $(DECLARED_FLAGS)
endef

$(BUILD)/behaviour/%: %.c $(HARNESS_HEADERS)
	$(build_c_program)
	$(if $(shell grep -l BUILD_LIBRARY $<), \
		$(CC) $(C_STANDARD) $(HARNESS_FLAGS) -DBUILD_LIBRARY -shared -fPIC -o $@.so $<)

$(BUILD)/behaviour/%: %.cpp $(HARNESS_HEADERS)
	@mkdir -p $(@D)
	$(CXX) $(CXX_STANDARD) $(HARNESS_FLAGS) -o $@ $< $(DECLARED_FLAGS)

$(BUILD)/behaviour/%: %.rs
	@mkdir -p $(@D)
	MAKEFLAGS= rustc --edition 2021 -O -o $@ $<

BEHAVIOUR_SOURCES := $(wildcard $(addprefix tests/behaviour/*/*.,c cpp rs))
.PHONY: $(BUILD)/behaviour/all
$(BUILD)/behaviour/all: $(addprefix $(BUILD)/behaviour/,$(basename $(notdir $(BEHAVIOUR_SOURCES))))
