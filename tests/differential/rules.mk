DIFFERENTIAL_SOURCES := $(wildcard tests/differential/*.c)

$(BUILD)/differential/workload: $(DIFFERENTIAL_SOURCES) tests/differential/workload.h \
		$(HARNESS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(C_STANDARD) $(HARNESS_FLAGS) -o $@ $(DIFFERENTIAL_SOURCES)

MATRIX_SOURCES := $(wildcard tests/differential/matrix/*.c)

$(BUILD)/differential/matrix: $(MATRIX_SOURCES) tests/differential/matrix/matrix.h \
		runtime/io/parking.def $(HARNESS_HEADERS)
	@mkdir -p $(@D)
	$(CC) $(C_STANDARD) $(HARNESS_FLAGS) -I. -o $@ $(MATRIX_SOURCES)
