# A library with nothing in it, which the tests preload in place of vtshim.
$(BUILD)/tests/ab/libinert.so:
	@mkdir -p $(@D)
	$(CC) -shared -o $@ -x c /dev/null

# With cgo, the net package makes the program dynamically linked.
$(BUILD)/tests/ab/go-dynamic $(BUILD)/tests/ab/go-static: tests/ab/go_program.go
	CGO_ENABLED=$(if $(filter %-static,$@),0,1) go build -o $@ $<
