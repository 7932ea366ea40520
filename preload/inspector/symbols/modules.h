/* modules.h: the ELF files that the inspected process has loaded, at their load addresses. */
#pragma once

#include "preload/inspector/transport/snapshot.h"

#include <elfutils/libdwfl.h>

/* Does nothing if the module is already known, or if its file was removed or replaced. */
void module_add(int pid, const struct module_record *record);

/* As snapshot_read_message, but adds each module of process `pid` and does not return it. */
[[nodiscard]] const struct message *read_message_after_modules(struct snapshot *snapshot, int pid);

/* Adds every module that the process in `core` had loaded, and whose file is unchanged. */
void module_add_from_core(Elf *core);

/* Returns nullptr if no module contains `address`. */
Dwfl_Module *module_find(uint64_t address);

/* The `size` bytes of a module's file that are loaded at `address`, or nullptr. */
const void *module_get_bytes(uint64_t address, size_t size);

/* The load address of the first segment of `type`, or zero. */
uint64_t module_get_segment_address(Dwfl_Module *module, uint32_t type);
