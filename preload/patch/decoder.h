/* decoder.h: measures x86-64 instructions with Zydis, which is loaded at activation. */
#pragma once

#include "preload/patch/sites.h"

/* False if Zydis is not installed. */
bool decoder_open(void);

instruction_measurer decoder_measure;
