# The programs that the system tests run. build_c_program is in tests/behaviour/rules.mk.

$(BUILD)/system/%: tests/system/programs/%.c $(HARNESS_HEADERS)
	$(build_c_program)

$(BUILD)/system/detect_threads-asan: HARNESS_FLAGS += -fsanitize=address
$(BUILD)/system/detect_threads-static-asan: HARNESS_FLAGS += -fsanitize=address -static-libasan
$(BUILD)/system/detect_threads-tsan: HARNESS_FLAGS += -fsanitize=thread

$(addprefix $(BUILD)/system/detect_threads-,asan static-asan tsan): \
		tests/system/programs/detect_threads.c $(HARNESS_HEADERS)
	$(build_c_program)

$(BUILD)/system/detect_threads-go: tests/system/programs/detect_threads.go
	CGO_ENABLED=1 go build -o $@ $<

$(BUILD)/system/no_fsgsbase $(BUILD)/system/future_libc: HARNESS_FLAGS += -shared -fPIC

$(BUILD)/system/interposer-%.so: HARNESS_FLAGS += -shared -fPIC -Wl,--hash-style=$*
$(BUILD)/system/interposer-%.so: tests/system/programs/interposer.c
	$(build_c_program)
