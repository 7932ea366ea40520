/*
 * trapped.h: redirects the `syscall` instructions of a function outside libc when one first traps.
 *
 * Other threads may be running that code. Each redirection replaces one whole instruction with a
 * single store, so a thread sees the old instruction or the new. For that store the page is
 * writable and executable at once; where that is forbidden, the site goes on trapping.
 *
 * Unlike libc's, such code is no C function to its callers. So its entry keeps every vector
 * register, and a site whose flags may be live is left alone.
 */
#pragma once

/* Once the decoder is open. It does nothing before glibc 2.35, which cannot find objects safely. */
void patch_sites_as_they_trap(void);
