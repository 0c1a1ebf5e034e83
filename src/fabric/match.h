/* Like sscanf(), but with strict numbers, and calls can be chained. */
#pragma once

/*
 * Returns the rest of `text` if it starts like `pattern`, else NULL, as for a NULL `text`. A space
 * stands for any white space or none; %d and %x read a number into a uint64_t; %w skips a word.
 */
const char *match(const char *text, const char *pattern, ...);
