/* What one read of a device found: the input of the health rules. */
#pragma once

#include <stddef.h>

#include "base/clock.h"
#include "model/bond.h"

/* How much of a device is read. Each level includes the ones before it. */
enum read_level {
	READ_NONE,
	READ_LINK,
	READ_SAMPLE, /* every value of the ports that are known */
	READ_RESCAN, /* and whether the device and its list of ports are as they were */
	READ_IDENTITY,
};

enum counter_folder {
	FOLDER_STANDARD, /* counters/ */
	FOLDER_EXTENDED, /* counters_ext/ */
	FOLDER_DRIVER,	 /* hw_counters/ */
	FOLDER_COUNT,
};

enum counter_kind {
	COUNTER_PLAIN,	   /* too wide to wrap: a fall is a reset */
	COUNTER_SATURATES, /* stops at its maximum */
	COUNTER_WRAPS,	   /* at 2^32 */
	COUNTER_GAUGE,
};

struct counter_file {
	const char *name; /* interned */
	uint8_t folder;	  /* enum counter_folder */
	uint8_t kind;	  /* enum counter_kind */
	uint8_t bits;	  /* the width, for COUNTER_SATURATES */
	uint64_t value;
	msec_t read_at; /* 0 if the file gave no number */
};

#define NO_FILE UINT16_MAX

/* One way to fill a catalogue row: a file, or the sum of two, times a factor. */
struct column_input {
	uint16_t row;
	uint16_t file, addend;
	uint16_t factor;
};

struct counter_reading {
	struct counter_file *files; /* in the order of counter_file_compare() */
	size_t file_count;
	struct column_input *inputs; /* a row's best input comes first */
	size_t input_count;
};

struct port_reading {
	uint32_t number;
	struct port_info info;
	struct link link;
	struct counter_reading counters;
	struct bond *bond;
};

struct device_reading {
	enum read_level level;
	enum device_status status;
	int error; /* the errno behind DEVICE_UNREADABLE */
	struct device_info info;
	struct counter_reading counters;
	struct port_reading **ports; /* by number */
	size_t port_count;
};

/* What the PCI function of a device that has left sysfs shows. */
enum absence {
	ABSENCE_UNCHECKED,
	ABSENCE_UNEXPLAINED,
	ABSENCE_RELOADING, /* its driver is at work, as in a change to or from switchdev mode */
	ABSENCE_LENT,	   /* to another network namespace */
};

/* By folder, then as SNMP orders a string index: by length first. Fits qsort(). */
int counter_file_compare(const void *left, const void *right);
