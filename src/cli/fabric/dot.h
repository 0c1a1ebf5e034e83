/* A Graphviz drawing on stdout, with one edge for each cable. */
#pragma once

#include "cli/fabric/report.h"

/* Prints the attributes of a cable's edge, without the brackets. */
typedef void dot_attributes(const struct report *report, uint32_t link, const void *context);

/* The caption is the traffic, and below it `legend`. */
void dot_print(const struct report *report, const char *legend, dot_attributes *print_attributes,
	       const void *context);
/* For text between quotes. */
void dot_print_escaped(const char *text);
/* The width and colour of an edge, from green at 0 to red at 1. */
void dot_print_heat(double heat);
